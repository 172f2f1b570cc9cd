"""For tools/run: makes the report of the run that these arguments of `batchelor run` describe."""

import argparse
import sys
import tomllib
from pathlib import Path

from batchelor._program import toml_value
from batchelor.report.__main__ import main


def output_directory(arguments: list[str]) -> str:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("deck", type=Path)
    parser.add_argument("--output")
    parser.add_argument("--set", action="extend", nargs="+", default=[])
    options, _ = parser.parse_known_args(arguments)
    if options.output:
        return str(options.output)
    output = tomllib.loads(options.deck.read_text("utf-8-sig")).get("output", {})
    for override in options.set:
        key, _, text = (part.strip() for part in override.partition("="))
        if key == "output":
            output = toml_value(text)
        elif key == "output.directory":
            output["directory"] = toml_value(text)
    return str(output.get("directory", f"runs/{options.deck.stem}"))


if __name__ == "__main__":
    sys.exit(main(["--", output_directory(sys.argv[1:])]))
