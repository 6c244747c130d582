"""Short labels for kernel names, and finding a kernel by its label."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roclake.kernel_labels import kernel_labels, names_matching

ELEMENTWISE = "void at::native::vectorized_elementwise_kernel<4, at::native::{}<{}> >(int, char*)"
WORDS = st.sampled_from(["void ", "a::", "kernel_", "<", ">", "(int)", "FillFunctor", "4", "8"])


def test_names_that_begin_alike_show_where_they_differ():
    names = [ELEMENTWISE.format(name, "float") for name in ("FillFunctor", "GeluFunctor")]
    assert list(kernel_labels(names, 32).values()) == [
        "vectorized_elem…FillFunctor<flo…",
        "vectorized_elem…GeluFunctor<flo…",
    ]


def test_a_short_name_is_its_own_label():
    assert kernel_labels(["a::copy(int)", "copy"], 20) == {n: n for n in ("a::copy(int)", "copy")}


def test_overloads_show_their_parameters():
    names = [f"void scale_rows({kind}*, unsigned long, unsigned long)" for kind in ("int", "half")]
    first, second = kernel_labels(names, 30).values()
    assert "int*" in first and "half*" in second


@settings(max_examples=60)
@given(st.lists(st.lists(WORDS, max_size=12).map("".join), unique=True), st.integers(12, 45))
def test_labels_are_distinct_and_fit(names, width):
    labels = kernel_labels(names, width)
    assert len(set(labels.values())) == len(names)
    assert all(len(label) <= width for label in labels.values())


@pytest.mark.parametrize("width", [18, 21, 42])
def test_a_label_finds_its_kernel(width):
    functors = ("FillFunctor", "GeluFunctor")
    names = [ELEMENTWISE.format(name, kind) for name in functors for kind in ("float", "long")]
    for name, label in kernel_labels(names, width).items():
        assert names_matching(label, names) == [name]


def test_a_whole_name_beats_a_part_of_another():
    names = ["void copy_strided(int*)", "void copy(int*)", "Transpose"]
    assert names_matching("copy", names) == ["void copy(int*)"]
    assert names_matching("cop", names) == names[:2]
    assert names_matching("transpose", names) == ["Transpose"]
    assert names_matching("gemm", names) == []
