"""Recording which partial runs were replaced, so that publishing can delete their copies too."""

from roclake.lake.storage.store import ORIGINS, Store

_REPLACES = "replaces-"


def note_replacement(store: Store, old_id: str, new_id: str) -> None:
    inherited = [name for name in store.files(ORIGINS, old_id, "") if name.startswith(_REPLACES)]
    for name in (*inherited, _REPLACES + old_id):
        with store.create(ORIGINS, new_id, name):
            pass


def replaced_ids(store: Store, by: set[str]) -> set[str]:
    """Return the ids of the runs that the runs in `by` replaced."""
    return {
        name.removeprefix(_REPLACES)
        for run_id, names in store.inventory(ORIGINS, "").items()
        for name in names
        if run_id in by and name.startswith(_REPLACES)
    }
