# Synthetic: a model wrote this graph in the layout of rocRoller's serialiser, without the fields
# that the tracer does not need. It is one workgroup's tile of D = A B + C, through LDS.
---
control:
  nextIndex: 36
  elements:
    - id: 1
      type: Node.Kernel
    - id: 2  # acc = 0
      type: Node.Assign
      regType: Accumulator
      expression: {type: LiteralValue, dataType: Float, value: 0}
      valueCount: 1
    - id: 3
      type: Node.ForLoopOp
      loopName: KLoop
      condition:
        type: LessThan
        lhs: {type: DataFlowTag, tag: 12, regType: Scalar, varType: {dataType: UInt32, pointerType: Value}}
        rhs: {type: LiteralValue, dataType: UInt32, value: 16}
    - id: 4  # k = 0
      type: Node.Assign
      regType: Scalar
      expression: {type: LiteralValue, dataType: UInt32, value: 0}
      valueCount: 1
    - id: 5  # k += 1
      type: Node.Assign
      regType: Scalar
      expression:
        type: Add
        lhs: {type: DataFlowTag, tag: 12, regType: Scalar, varType: {dataType: UInt32, pointerType: Value}}
        rhs: {type: LiteralValue, dataType: UInt32, value: 1}
      valueCount: 1
    - id: 6  # A to registers
      type: Node.LoadTiled
      varType: {dataType: Half, pointerType: Value}
      isTransposedTile: false
    - id: 7  # B to registers
      type: Node.LoadTiled
      varType: {dataType: Half, pointerType: Value}
      isTransposedTile: false
    - id: 8
      type: Node.StoreLDSTile
      varType: {dataType: Half, pointerType: Value}
    - id: 9
      type: Node.StoreLDSTile
      varType: {dataType: Half, pointerType: Value}
    - id: 10
      type: Node.Barrier
    - id: 11
      type: Node.LoadLDSTile
      varType: {dataType: Half, pointerType: Value}
      isTransposedTile: false
    - id: 12
      type: Node.LoadLDSTile
      varType: {dataType: Half, pointerType: Value}
      isTransposedTile: false
    - id: 13  # acc += A B
      type: Node.Multiply
      scaleA: None
      scaleB: None
    - id: 14
      type: Node.Barrier
    - id: 15  # C to registers
      type: Node.LoadTiled
      varType: {dataType: Float, pointerType: Value}
      isTransposedTile: false
    - id: 16  # D = acc + C
      type: Node.Assign
      regType: Vector
      expression:
        type: Add
        lhs: {type: DataFlowTag, tag: 11, regType: Accumulator, varType: {dataType: Float, pointerType: Value}}
        rhs: {type: DataFlowTag, tag: 13, regType: Vector, varType: {dataType: Float, pointerType: Value}}
      valueCount: 1
    - id: 17
      type: Node.StoreTiled
      varType: {dataType: Float, pointerType: Value}
    - {id: 18, type: Edge.Body}
    - {id: 19, type: Edge.Sequence}
    - {id: 20, type: Edge.Initialize}
    - {id: 21, type: Edge.ForLoopIncrement}
    - {id: 22, type: Edge.Body}
    - {id: 23, type: Edge.Body}
    - {id: 24, type: Edge.Sequence}
    - {id: 25, type: Edge.Sequence}
    - {id: 26, type: Edge.Sequence}
    - {id: 27, type: Edge.Sequence}
    - {id: 28, type: Edge.Sequence}
    - {id: 29, type: Edge.Sequence}
    - {id: 30, type: Edge.Sequence}
    - {id: 31, type: Edge.Sequence}
    - {id: 32, type: Edge.Sequence}
    - {id: 33, type: Edge.Sequence}
    - {id: 34, type: Edge.Sequence}
    - {id: 35, type: Edge.Sequence}
  incidence:
    - {src: 1, dst: 18, edgeOrder: 0}
    - {src: 18, dst: 2, edgeOrder: 0}
    - {src: 2, dst: 19, edgeOrder: 0}
    - {src: 19, dst: 3, edgeOrder: 0}
    - {src: 3, dst: 20, edgeOrder: 0}
    - {src: 20, dst: 4, edgeOrder: 0}
    - {src: 3, dst: 21, edgeOrder: 0}
    - {src: 21, dst: 5, edgeOrder: 0}
    - {src: 3, dst: 22, edgeOrder: 0}
    - {src: 22, dst: 6, edgeOrder: 0}
    - {src: 3, dst: 23, edgeOrder: 0}
    - {src: 23, dst: 7, edgeOrder: 0}
    - {src: 6, dst: 24, edgeOrder: 0}
    - {src: 24, dst: 8, edgeOrder: 0}
    - {src: 7, dst: 25, edgeOrder: 0}
    - {src: 25, dst: 9, edgeOrder: 0}
    - {src: 8, dst: 26, edgeOrder: 0}
    - {src: 26, dst: 10, edgeOrder: 0}
    - {src: 9, dst: 27, edgeOrder: 0}
    - {src: 27, dst: 10, edgeOrder: 0}
    - {src: 10, dst: 28, edgeOrder: 0}
    - {src: 28, dst: 11, edgeOrder: 0}
    - {src: 10, dst: 29, edgeOrder: 0}
    - {src: 29, dst: 12, edgeOrder: 0}
    - {src: 11, dst: 30, edgeOrder: 0}
    - {src: 30, dst: 13, edgeOrder: 0}
    - {src: 12, dst: 31, edgeOrder: 0}
    - {src: 31, dst: 13, edgeOrder: 0}
    - {src: 13, dst: 32, edgeOrder: 0}
    - {src: 32, dst: 14, edgeOrder: 0}
    - {src: 3, dst: 33, edgeOrder: 0}
    - {src: 33, dst: 15, edgeOrder: 0}
    - {src: 15, dst: 34, edgeOrder: 0}
    - {src: 34, dst: 16, edgeOrder: 0}
    - {src: 16, dst: 35, edgeOrder: 0}
    - {src: 35, dst: 17, edgeOrder: 0}
coordinates:
  nextIndex: 21
  elements:
    - id: 1
      type: Node.User
      argumentName: A
    - id: 2
      type: Node.User
      argumentName: B
    - id: 3
      type: Node.User
      argumentName: C
    - id: 4
      type: Node.User
      argumentName: D
    - id: 5  # A on its way to LDS
      type: Node.MacroTile
      rank: 2
      memoryType: VGPR
      layoutType: MATRIX_A
      sizes: [64, 16]
    - id: 6  # B on its way to LDS
      type: Node.MacroTile
      rank: 2
      memoryType: VGPR
      layoutType: MATRIX_B
      sizes: [16, 64]
    - id: 7  # A
      type: Node.LDS
    - id: 8  # B
      type: Node.LDS
    - id: 9
      type: Node.MacroTile
      rank: 2
      memoryType: WAVE
      layoutType: MATRIX_A
      sizes: [64, 16]
    - id: 10
      type: Node.MacroTile
      rank: 2
      memoryType: WAVE
      layoutType: MATRIX_B
      sizes: [16, 64]
    - id: 11  # acc
      type: Node.MacroTile
      rank: 2
      memoryType: WAVE
      layoutType: MATRIX_ACCUMULATOR
      sizes: [64, 64]
    - id: 12  # k
      type: Node.Linear
    - id: 13  # C
      type: Node.MacroTile
      rank: 2
      memoryType: WAVE
      layoutType: MATRIX_ACCUMULATOR
      sizes: [64, 64]
    - id: 14  # D
      type: Node.MacroTile
      rank: 2
      memoryType: WAVE
      layoutType: MATRIX_ACCUMULATOR
      sizes: [64, 64]
    - id: 15
      type: Node.ForLoop
    - {id: 16, type: Edge.DataFlow.DataFlow}
    - {id: 17, type: Edge.DataFlow.Offset}
    - {id: 18, type: Edge.DataFlow.Stride}
    - {id: 19, type: Edge.DataFlow.Offset}
    - {id: 20, type: Edge.DataFlow.Stride}
  incidence:
    - {src: 12, dst: 16, edgeOrder: 0}
    - {src: 16, dst: 15, edgeOrder: 0}
    - {src: 1, dst: 17, edgeOrder: 0}
    - {src: 17, dst: 15, edgeOrder: 0}
    - {src: 1, dst: 18, edgeOrder: 0}
    - {src: 18, dst: 15, edgeOrder: 0}
    - {src: 2, dst: 19, edgeOrder: 0}
    - {src: 19, dst: 15, edgeOrder: 0}
    - {src: 2, dst: 20, edgeOrder: 0}
    - {src: 20, dst: 15, edgeOrder: 0}
mapper:
  connections:
    - control: 2
      coordinate: 11
      connection: {type: NaryArgument, argument: DEST}
    - control: 3
      coordinate: 12
      connection: {type: NaryArgument, argument: DEST}
    - control: 4
      coordinate: 12
      connection: {type: NaryArgument, argument: DEST}
    - control: 5
      coordinate: 12
      connection: {type: NaryArgument, argument: DEST}
    - control: 6
      coordinate: 1
      connection: {type: TypeAndSubDimension, id: User, subdimension: 0}
    - control: 6
      coordinate: 5
      connection: {type: TypeAndSubDimension, id: MacroTile, subdimension: 0}
    - control: 6
      coordinate: 17
      connection: {type: TypeAndSubDimension, id: Offset, subdimension: 0}
    - control: 6
      coordinate: 18
      connection: {type: TypeAndSubDimension, id: Stride, subdimension: 0}
    - control: 7
      coordinate: 2
      connection: {type: TypeAndSubDimension, id: User, subdimension: 0}
    - control: 7
      coordinate: 6
      connection: {type: TypeAndSubDimension, id: MacroTile, subdimension: 0}
    - control: 7
      coordinate: 19
      connection: {type: TypeAndSubDimension, id: Offset, subdimension: 0}
    - control: 7
      coordinate: 20
      connection: {type: TypeAndSubDimension, id: Stride, subdimension: 0}
    - control: 8
      coordinate: 5
      connection: {type: TypeAndSubDimension, id: MacroTile, subdimension: 0}
    - control: 8
      coordinate: 7
      connection: {type: TypeAndSubDimension, id: LDS, subdimension: 0}
    - control: 9
      coordinate: 6
      connection: {type: TypeAndSubDimension, id: MacroTile, subdimension: 0}
    - control: 9
      coordinate: 8
      connection: {type: TypeAndSubDimension, id: LDS, subdimension: 0}
    - control: 10
      coordinate: 7
      connection: {type: TypeAndSubDimension, id: LDS, subdimension: 0}
    - control: 10
      coordinate: 8
      connection: {type: TypeAndSubDimension, id: LDS, subdimension: 1}
    - control: 11
      coordinate: 7
      connection: {type: TypeAndSubDimension, id: LDS, subdimension: 0}
    - control: 11
      coordinate: 9
      connection: {type: TypeAndSubDimension, id: MacroTile, subdimension: 0}
    - control: 12
      coordinate: 8
      connection: {type: TypeAndSubDimension, id: LDS, subdimension: 0}
    - control: 12
      coordinate: 10
      connection: {type: TypeAndSubDimension, id: MacroTile, subdimension: 0}
    - control: 13
      coordinate: 9
      connection: {type: TypeAndNaryArgument, id: MacroTile, argument: LHS}
    - control: 13
      coordinate: 10
      connection: {type: TypeAndNaryArgument, id: MacroTile, argument: RHS}
    - control: 13
      coordinate: 11
      connection: {type: TypeAndNaryArgument, id: MacroTile, argument: DEST}
    - control: 15
      coordinate: 3
      connection: {type: TypeAndSubDimension, id: User, subdimension: 0}
    - control: 15
      coordinate: 13
      connection: {type: TypeAndSubDimension, id: MacroTile, subdimension: 0}
    - control: 16
      coordinate: 14
      connection: {type: NaryArgument, argument: DEST}
    - control: 17
      coordinate: 4
      connection: {type: TypeAndSubDimension, id: User, subdimension: 0}
    - control: 17
      coordinate: 14
      connection: {type: TypeAndSubDimension, id: MacroTile, subdimension: 0}
...
