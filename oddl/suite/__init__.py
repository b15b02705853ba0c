"""From experiments declared as data to the jobs that Snakemake runs."""

from pathlib import Path


def suite_folder() -> Path:
    """Where the Snakefile, config/ and profiles/ are: in the wheel, or in the checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "_suite" if (package / "_suite").is_dir() else package.parent


def packaged(path: Path) -> Path:
    """A path like config/quick.yaml: the current folder's if it has one, else the suite's."""
    return path if path.exists() or not (suite_folder() / path).exists() else suite_folder() / path
