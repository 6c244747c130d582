"""What the smallest jobs cost: the help, and the demo's analysis into a new lake."""

from pathlib import Path

from harness import Bench, Job, roclake

_DEMO = Path(__file__).resolve().parents[1] / "sample_traces" / "synthetic-mi300x"


def run(bench: Bench) -> None:
    lake = bench.folder / "demo-lake"
    _, helped, demo = bench.compare(
        "Starting up",
        Job("import polars", ("-c", "import polars")),
        roclake("--help", "--help"),
        roclake("the demo", "analyze", _DEMO, "--lake", lake, clears=lake),
    )
    bench.at_most("seconds for --help", helped.seconds, 0.3)
    bench.at_most("seconds for the demo", demo.seconds, 2)
