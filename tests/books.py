"""Run the command line, and read what it wrote."""

import subprocess
import sys

from bs4 import BeautifulSoup

COMMAND = [sys.executable, "-m", "ihml"]


def run(folder, *arguments, status=0, **options):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], cwd=folder, capture_output=True, text=True, **options
    )
    assert done.returncode == status and "Traceback" not in done.stderr, done.stdout + done.stderr
    return done


def contents(folder):
    return {
        file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()
    }


def words(page):
    soup = BeautifulSoup(page.read_text("utf-8"), "html.parser")
    return " ".join(soup.select_one(".bd-article").get_text().split())
