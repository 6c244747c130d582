"""Reads a process's rank and job from the variables that launchers such as mpirun and srun set."""

from collections.abc import Mapping
from dataclasses import dataclass

# Each pair names a rank and a number of ranks. Slurm is last, because mpirun may run under it.
_RANK_VARIABLES = (
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("RANK", "WORLD_SIZE"),
    ("PMIX_RANK", "SLURM_STEP_NUM_TASKS"),
    # SLURM_NTASKS is not used, because it is also set in a batch script, which is one process.
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
)
_JOB_VARIABLES = ("SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "FLUX_JOB_ID")
VISIBILITY_VARIABLES = (
    "ROCR_VISIBLE_DEVICES",
    "HIP_VISIBLE_DEVICES",
    "CUDA_VISIBLE_DEVICES",
    "GPU_DEVICE_ORDINAL",
)
MOST_RANKS = 2**19


@dataclass(frozen=True)
class Job:
    """The only parts of an environment that are stored in the lake. The rest may hold secrets."""

    rank: int | None = None
    ranks: int | None = None
    job_id: str | None = None
    visible_devices: str | None = None

    @classmethod
    def of(cls, environment: Mapping[str, str]) -> "Job":
        def number(name: str) -> int | None:
            text = environment.get(name, "").strip()
            return (
                int(text) if text.isdecimal() and len(text) < 8 and int(text) < MOST_RANKS else None
            )

        pairs = ((number(rank), number(ranks)) for rank, ranks in _RANK_VARIABLES)
        rank, ranks = next((pair for pair in pairs if pair[0] is not None), (None, None))
        job_id = next((environment[name] for name in _JOB_VARIABLES if environment.get(name)), None)
        visible = [
            f"{name}={environment[name]}" for name in VISIBILITY_VARIABLES if environment.get(name)
        ]
        return cls(rank, ranks, job_id, " ".join(visible) or None)
