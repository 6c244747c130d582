"""Old names, until their users have switched."""

from roclake.collect.readers.csv.header import Header as Header
from roclake.collect.readers.csv.header import fold as fold
