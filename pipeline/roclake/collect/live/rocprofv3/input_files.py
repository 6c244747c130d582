"""Writes the input file of `rocprofv3 -i`, whose extension tells rocprofv3 the format."""

import json
from collections.abc import Mapping, Sequence

import yaml

INPUT_SUFFIXES = (".json", ".yaml", ".yml", ".txt")


def input_text(passes: Sequence[Sequence[str]], suffix: str) -> str:
    """Return the file that has rocprofv3 run the program once for each list of counters."""
    if suffix == ".txt":
        return "".join(f"pmc: {' '.join(names)}\n" for names in passes)
    return jobs_text([{"pmc": list(names)} for names in passes], suffix)


def jobs_text(jobs: Sequence[Mapping[str, object]], suffix: str) -> str:
    """Return a JSON or YAML file of jobs. A job holds the options of one execution."""
    document = {"jobs": [dict(job) for job in jobs]}
    if suffix == ".json":
        return json.dumps(document, indent=2) + "\n"
    return yaml.safe_dump(document, sort_keys=False)
