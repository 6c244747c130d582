# OLD NAME
from roclake.analyze.comparison.robust_tests import Samples

__all__ = ["Samples"]
