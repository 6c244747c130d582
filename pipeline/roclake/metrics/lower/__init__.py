"""Pass 6: planned metrics become Polars expressions. No other pass knows Polars."""
