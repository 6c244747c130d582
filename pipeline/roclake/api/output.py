# OLD NAME
from roclake.api.atomic_write import atomic_write

whole_file = atomic_write
