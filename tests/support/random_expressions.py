"""Seeded expressions, most of which fit a workload's counters and some of which do not."""

from support import oracle

DIMENSIONS = ("XCC", "AID", "SHADER_ENGINE", "AGENT", "SHADER_ARRAY", "WGP", "INSTANCE")
SCALARS = ("0", "2", "0.5", "3", "1e2", "cu_count", "duration_ns", "grid_size", "workgroup_size")
FORMS = (
    *("({} + {})", "({} - {})", "({} * {})", "({} / {})", "({} + {} * {})", "({} - {} - {})"),
    *("-{}", "abs({})", "min({}, {})", "max({}, {})", "ratio({}, {})"),
)
# The odd constants keep a rounding error from deciding a step.
STEP_FORMS = (
    *("floor({} + 0.0137)", "ceil({} - 0.0137)", "({} < {} + 0.0137)", "({} - 0.0137 >= {})"),
    *("where({} > 2.0137, {}, {})", "({} * floor(grid_size / 2))", "({} + (grid_size == 2))"),
    *("({} + {})", "({} * {})", "ratio({}, {})"),
)
LINEAR_FORMS = ("({} + {})", "({} - {})", "({} * 3)", "({} / 4)", "({} + 1)", "-{}")


def random_metrics(rng, workload, count, forms=FORMS):
    """{name: text}. Later ones are built from earlier ones, by name or written out."""
    leaves = sorted(workload.example.keys() - set(SCALARS))
    metrics, fitting = {}, []

    def operand():
        if fitting and rng.random() < 0.55:
            name = rng.choice(fitting)
            return name if rng.random() < 0.4 else metrics[name]
        return rng.choice(leaves if rng.random() < 0.8 else SCALARS)

    def axes(text):
        return oracle.axes_of(oracle.evaluate(workload.parse(text, metrics), workload.example))

    def dimensions(present):
        own = sorted(present.keys() - {oracle.POSITION})
        if oracle.POSITION in present and rng.random() < 0.3:
            return sorted(oracle.UNORDERED)
        among = own if own and rng.random() < 0.8 else DIMENSIONS
        return rng.sample(among, rng.randint(1, min(2, len(among))))

    def indices(present):
        if rng.random() < 0.05:
            return str(max(present) + 1)
        low, high = sorted(rng.choices(sorted(present), k=2))
        return rng.choice([f"{high}", f"{high}", f"{high},{low}", f"{low}:{high}", f"{low}:{low}"])

    def expression():
        roll, text = rng.random(), operand()
        how = rng.choice(["sum", "sum", "avr", "avg", "min", "max"])
        if roll < 0.02:
            return text
        if roll < 0.25:
            return f"reduce({text}, {how})"
        if roll < 0.55:
            present = axes(text)
            named = dimensions(present)
            if roll < 0.4:
                return f"reduce({text}, {how}, [{', '.join(f'DIMENSION_{d}' for d in named)}])"
            chosen = (f"DIMENSION_{d}=[{indices(present.get(d, {0}))}]" for d in named)
            return f"select({text}, [{', '.join(chosen)}])"
        return rng.choice(forms).format(text, operand(), operand())

    while len(metrics) < count:
        name, text = f"m{len(metrics)}", expression()
        metrics[name] = text
        try:
            # Scalars soon outnumber the rest, and have less to show.
            if (axes(text) or rng.random() < 0.4) and len(text) < 150:
                fitting.append(name)
        except oracle.ShapeError:
            pass
    return metrics
