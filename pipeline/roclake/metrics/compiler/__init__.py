"""The passes between parsing and lowering: resolve, infer shapes, simplify and plan."""
