"""Reads a process's rank and job from the variables that launchers such as mpirun and srun set."""

from collections.abc import Mapping
from dataclasses import dataclass, field

# Each variable holds a rank, and maps to the one that holds the number of ranks.
_LAUNCHER_VARIABLES = {
    "OMPI_COMM_WORLD_RANK": "OMPI_COMM_WORLD_SIZE",
    "MV2_COMM_WORLD_RANK": "MV2_COMM_WORLD_SIZE",
    "PMI_RANK": "PMI_SIZE",
    "RANK": "WORLD_SIZE",
}
# These come second, because a launcher such as mpirun may run under the scheduler.
_SCHEDULER_VARIABLES = {
    "PMIX_RANK": "SLURM_STEP_NUM_TASKS",
    "FLUX_TASK_RANK": "FLUX_JOB_SIZE",
    # SLURM_NTASKS is not used, because it is also set in a batch script, which is one process.
    "SLURM_PROCID": "SLURM_STEP_NUM_TASKS",
}
RANK_VARIABLES = (*_LAUNCHER_VARIABLES, *_SCHEDULER_VARIABLES)
_JOB_VARIABLES = ("SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "FLUX_JOB_ID")
VISIBILITY_VARIABLES = (
    "ROCR_VISIBLE_DEVICES",
    "HIP_VISIBLE_DEVICES",
    "CUDA_VISIBLE_DEVICES",
    "GPU_DEVICE_ORDINAL",
)
MAX_RANKS = 2**19


@dataclass(frozen=True)
class Job:
    """The only parts of an environment that are stored in the lake. The rest may hold secrets."""

    rank: int | None = None
    ranks: int | None = None
    job_id: str | None = None
    visible_devices: str | None = None
    rank_variables: Mapping[str, int] = field(default_factory=dict)
    """Every variable that holds a rank, with the likeliest first. That one gives `rank`."""

    @classmethod
    def of(cls, environment: Mapping[str, str]) -> "Job":
        def number(name: str) -> int | None:
            text = environment.get(name, "").strip()
            return (
                int(text) if text.isdecimal() and len(text) < 8 and int(text) < MAX_RANKS else None
            )

        def least_size(name: str) -> int:
            return max(number(_LAUNCHER_VARIABLES[name]) or 0, (number(name) or 0) + 1)

        # Of nested launchers, as in `mpirun torchrun`, the inner one starts the most processes.
        names = [*sorted(_LAUNCHER_VARIABLES, key=least_size, reverse=True), *_SCHEDULER_VARIABLES]
        if "TORCHELASTIC_RUN_ID" in environment:  # torchrun is the innermost, whatever the sizes.
            names.insert(0, "RANK")
        variables = {name: value for name in names if (value := number(name)) is not None}
        sizes = _LAUNCHER_VARIABLES | _SCHEDULER_VARIABLES
        rank, ranks = next(
            ((r, number(sizes[name])) for name, r in variables.items()), (None, None)
        )
        job_id = next((environment[name] for name in _JOB_VARIABLES if environment.get(name)), None)
        visible = [
            f"{name}={environment[name]}" for name in VISIBILITY_VARIABLES if environment.get(name)
        ]
        return cls(rank, ranks, job_id, " ".join(visible) or None, variables)
