"""Thirty metrics of twenty counters: in roclake's language, and as the baselines compute them."""

PASSES = (
    {
        **{"GRBM_COUNT": 120_000, "GRBM_GUI_ACTIVE": 105_000},
        **{"SQ_WAVES": 512, "SQ_INSTS_VALU": 400_000, "SQ_INSTS_SALU": 60_000},
        **{"SQ_INSTS_LDS": 30_000, "TCP_TOTAL_CACHE_ACCESSES": 9_000},
        **{"TCC_HIT": 6_000, "TCC_MISS": 3_000, "TCC_REQ": 9_000, "TCC_BUBBLE": 900},
    },
    {
        **{"SQ_WAVE_CYCLES": 2_000_000, "SQ_WAIT_ANY": 600_000, "SQ_BUSY_CYCLES": 100_000},
        **{"SQ_INSTS_VMEM": 20_000, "TCP_TCC_READ_REQ": 2_500},
        **{"TCC_EA0_RDREQ": 3_000, "TCC_EA0_RDREQ_32B": 200},
        **{"TCC_EA0_WRREQ": 1_500, "TCC_EA0_WRREQ_64B": 400},
    },
)
SAMPLES_PER_DISPATCH = 2_000

# In terms of X_sum, X_max, X_min and X_avr, which the baselines make columns of.
FORMULAS = {
    "waves": "SQ_WAVES_sum",
    "valu": "SQ_INSTS_VALU_sum",
    "salu": "SQ_INSTS_SALU_sum",
    "lds": "SQ_INSTS_LDS_sum",
    "vmem": "SQ_INSTS_VMEM_sum",
    "l2_requests": "TCC_REQ_sum",
    "l2_lookups": "TCC_HIT_sum + TCC_MISS_sum",
    "l1_accesses": "TCP_TOTAL_CACHE_ACCESSES_sum",
    "read_bytes": "64 * TCC_EA0_RDREQ_sum + 64 * TCC_BUBBLE_sum - 32 * TCC_EA0_RDREQ_32B_sum",
    "written_bytes": "32 * TCC_EA0_WRREQ_sum + 32 * TCC_EA0_WRREQ_64B_sum",
    "cycles": "GRBM_COUNT_max",
    "active_cycles": "GRBM_GUI_ACTIVE_max",
    "busiest_engine": "SQ_BUSY_CYCLES_max",
    "busiest_channel": "TCC_REQ_max",
    "most_misses": "TCC_MISS_max",
    "busiest_l1": "TCP_TOTAL_CACHE_ACCESSES_max",
    "fewest_waves": "SQ_WAVES_min",
    "l2_hit": "100 * TCC_HIT_sum / (TCC_HIT_sum + TCC_MISS_sum)",
    "l1_miss": "100 * TCP_TCC_READ_REQ_sum / TCP_TOTAL_CACHE_ACCESSES_sum",
    "gpu_busy": "100 * GRBM_GUI_ACTIVE_max / GRBM_COUNT_max",
    "valu_a_wave": "SQ_INSTS_VALU_sum / SQ_WAVES_sum",
    "salu_a_wave": "SQ_INSTS_SALU_sum / SQ_WAVES_sum",
    "waiting": "100 * SQ_WAIT_ANY_sum / SQ_WAVE_CYCLES_sum",
    "wave_life": "SQ_WAVE_CYCLES_sum / SQ_WAVES_sum",
    "narrow_reads": "100 * TCC_EA0_RDREQ_32B_sum / TCC_EA0_RDREQ_sum",
    "full_writes": "100 * TCC_EA0_WRREQ_64B_sum / TCC_EA0_WRREQ_sum",
    "channel_skew": "TCC_REQ_max / TCC_REQ_avr",
    "engine_skew": "SQ_INSTS_VALU_max / SQ_INSTS_VALU_avr",
}
METRICS = FORMULAS | {
    "first_die_hits": "reduce(select(TCC_HIT, [DIMENSION_XCC=[0]]), sum)",
    "misses_by_die": "reduce(TCC_MISS, sum, [DIMENSION_INSTANCE])",
}
