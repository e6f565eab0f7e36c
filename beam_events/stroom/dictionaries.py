"""The texts that stroom:dictionary returns."""

from pathlib import Path

from beam_events.errors import ConfigError
from beam_events.units import MIB

MAX_SIZE = 64 * MIB


def read_dictionaries(folder: str) -> dict[str, str]:
    """Each file's text, under its name with and without the ending.

    A file exported from Stroom, `Name.Dictionary.uuid.txt`, also goes by its name and its UUID.
    """
    texts: dict[str, str] = {}
    aliases: dict[str, str] = {}
    size, path = 0, Path(folder)
    try:
        for path in sorted(Path(folder).iterdir()):
            name, is_export, uuid = path.stem.partition(".Dictionary.")
            if not path.is_file() or path.name.startswith(".") or (is_export and path.suffix != ".txt"):
                continue
            if (size := size + path.stat().st_size) > MAX_SIZE:
                raise ConfigError(
                    f"{folder}: the dictionaries are larger than {MAX_SIZE // MIB} MiB, the limit"
                )
            texts[path.name] = text = path.read_bytes().decode("utf-8-sig")
            aliases = dict.fromkeys(filter(None, (name, uuid)), text) | aliases
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path}: a dictionary must be UTF-8 text: {error}") from error
    return aliases | texts
