# Not wave counts, which are dealt out evenly however much work each wave holds.
DieImbalance:
  description: Time for which the busiest die held waves, over that of the mean die. 1 is even.
  unit: x
  range: [1, null]
  architectures: gfx9*
  expression: >-
    ratio(reduce(reduce(SQ_BUSY_CYCLES, sum, [DIMENSION_SHADER_ENGINE]), max),
    reduce(reduce(SQ_BUSY_CYCLES, sum, [DIMENSION_SHADER_ENGINE]), avr))

EngineImbalance:
  description: >-
    Time for which the busiest shader engine held waves, over that of the mean one. 1 is even.
  unit: x
  range: [1, null]
  architectures: gfx9*
  expression: ratio(SQ_BUSY_CYCLES_max, SQ_BUSY_CYCLES_avr)

ChannelImbalance:
  description: Requests to the busiest L2 channel, over those to the mean one. 1 is even.
  unit: x
  range: [1, null]
  architectures:
    gfx9*:
      expression: ratio(TCC_REQ_max, TCC_REQ_avr)
    gfx10*/gfx11*/gfx12/gfx120*:
      expression: ratio(reduce(GL2C_HIT + GL2C_MISS, max), reduce(GL2C_HIT + GL2C_MISS, avr))
