"""Prints, as JSON, what HIP's compiler says of kernels that take given resources.

Run it in a process of its own, since the compiler crashes on architectures that it does not know.
The argument is {arch: [[workgroup size, vector, accumulation and scalar registers, LDS], ...]}.
"""

import ctypes
import json
import re
import sys

KERNEL = """
extern "C" __global__ __attribute__((amdgpu_flat_work_group_size({size}, {size})))
void k{number}(volatile char* out) {{
    __shared__ volatile char tile[{lds}];
    tile[__builtin_amdgcn_workitem_id_x() % {lds}] = 1;
    asm volatile("" ::: {registers});
    *out = tile[0];
}}
"""


def source(number, size, vector, accumulation, scalar, lds):
    counts = {"v": vector, "a": accumulation, "s": scalar}
    registers = ", ".join(f'"{kind}{count - 1}"' for kind, count in counts.items() if count)
    return KERNEL.format(number=number, size=size, lds=lds, registers=registers)


def resource_usage(arch, kernels):
    hiprtc, program, size = ctypes.CDLL("libhiprtc.so"), ctypes.c_void_p(), ctypes.c_size_t()
    text = "".join(source(number, *each) for number, each in enumerate(kernels))
    hiprtc.hiprtcCreateProgram(ctypes.byref(program), text.encode(), b"k.hip", 0, None, None)
    options = [f"--offload-arch={arch}".encode(), b"-Rpass-analysis=kernel-resource-usage"]
    status = hiprtc.hiprtcCompileProgram(program, 2, (ctypes.c_char_p * 2)(*options))
    hiprtc.hiprtcGetProgramLogSize(program, ctypes.byref(size))
    log = ctypes.create_string_buffer(size.value + 1)
    hiprtc.hiprtcGetProgramLog(program, log)
    assert status == 0, log.value.decode()
    remarks = log.value.decode().split("Function Name: ")[1:]
    return [
        {name: int(n) for name, n in re.findall(r"remark: +([\w ]+?)(?: \[\S+)?: (\d+)", each)}
        for each in remarks
    ]


if __name__ == "__main__":
    wanted = json.loads(sys.argv[1])
    print(json.dumps({arch: resource_usage(arch, kernels) for arch, kernels in wanted.items()}))
