"""The panels that divide a whole into parts: the instructions, and the life of a wave."""

from collections.abc import Iterator

from roclake.report.kernel.values import Values
from roclake.report.kernel.view import Cell, Measurement, Panel, Row, Table, Text

INSTRUCTION_MIX, WAITS = "instruction_mix", "waits"
# A label that starts with a space is a part of the row before it.
_KINDS = {
    "VectorInstructions": "Vector ALU",
    "IntegerInstructions": " integer",
    "F16Instructions": " F16",
    "F32Instructions": " F32",
    "F64Instructions": " F64",
    "ConversionInstructions": " conversions",
    "MatrixInstructions": "Matrix",
    "VmemInstructions": "Vector memory",
    "LDSInstructions": "LDS",
    "ScalarInstructions": "Scalar ALU",
    "ScalarMemoryInstructions": "Scalar memory",
    "BranchInstructions": "Branches",
    "Instructions": "All",
}
_MIX_CAVEAT = (
    "Ratios here may divide values of different passes. Waits, barriers and no-ops have no row."
)
_STATES = {
    "WaveExecutePercent": "Executing",
    "WaveWaitPercent": "Waiting for a result",
    "WaveCounterWaitPercent": " of memory or LDS",
    "WaveBarrierWaitPercent": " at a barrier",
    "WaveFetchWaitPercent": " of an instruction fetch",
    "WaveIssueWaitPercent": "Waiting to issue",
    "WaveLDSWaitPercent": " to the LDS",
}


def instruction_mix(values: Values, is_brief: bool) -> Iterator[Panel]:
    total, waves = values.number("Instructions"), values.number("Wavefronts")

    def row(count: Measurement) -> Row:
        label, number = _KINDS[count.metric], count.value or 0
        share = 100 * number / total if total else None
        cells = [Cell(values.text(share, "%"))] if total else []
        cells.append(values.cell(count, is_bare=True))
        cells += [Cell(values.text(number / waves))] if waves else []
        return Row(label.strip(), cells, bar=share, is_detail=label[0] == " ")

    if rows := [row(each) for each in values.each(_KINDS)]:
        table = Table(rows, ["", *["share"] * bool(total), "a launch", *["a wave"] * bool(waves)])
        yield Panel(
            INSTRUCTION_MIX, "Instruction mix", [table, *[Text(_MIX_CAVEAT)] * bool(total or waves)]
        )


def waits(values: Values, is_brief: bool) -> Iterator[Panel]:
    labelled = ((_STATES[each.metric], each) for each in values.each(_STATES))
    if rows := [values.bar(text.strip(), r, is_detail=text[0] == " ") for text, r in labelled]:
        yield Panel(WAITS, "Where waves wait: share of a wave's life", [Table(rows)])
