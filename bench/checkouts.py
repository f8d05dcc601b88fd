"""Work trees of public repositories at pinned commits. Nothing in them is built or run."""

import os
import subprocess
from pathlib import Path

GIT_ENV = {**os.environ, "GIT_NO_LAZY_FETCH": "1", "GIT_LFS_SKIP_SMUDGE": "1"}


def git(folder: Path, *args: str, check: bool = True) -> str:
    done = subprocess.run(
        ["git", "-C", str(folder), *args], env=GIT_ENV, capture_output=True, text=True, check=check
    )
    return done.stdout.strip()


def clone_of(clones: Path, repo: str) -> Path | None:
    """The clone of `owner/name`, kept as `owner+name` or `owner+name/repo`."""
    folder = clones / repo.replace("/", "+")
    return next((p for p in (folder / "repo", folder) if p.is_dir()), None)


def fetch(clones: Path, repo: str, commits: set[str], remote: str) -> None:
    """Clones `owner/name` without a work tree, with pinned commits that no branch holds."""
    clone = clone_of(clones, repo)
    if clone is None:
        clones.mkdir(parents=True, exist_ok=True)
        name = repo.replace("/", "+")
        git(clones, "clone", "--quiet", "--bare", "--", f"{remote}/{repo}", name)
        clone = clones / name
    for commit in sorted(commits):
        if git(clone, "cat-file", "-t", commit, check=False) != "commit":
            git(clone, "fetch", "--quiet", "origin", f"{commit}:refs/pinned/{commit}")


def checkout(clone: Path, commit: str, cache: Path) -> Path:
    """A cached work tree that borrows the clone's objects, so it has the history too."""
    tree = cache / commit
    finished = tree / ".git" / "finished"
    if not finished.exists():
        tree.mkdir(parents=True, exist_ok=True)
        git(tree, "init", "--quiet")
        objects = git(clone, "rev-parse", "--path-format=absolute", "--git-path", "objects")
        (tree / ".git/objects/info/alternates").write_text(objects + "\n")
        git(tree, "update-ref", "--no-deref", "HEAD", commit)
        git(tree, "read-tree", "HEAD")
        # A clone may lack its largest blobs; the other files are still written.
        git(tree, "checkout-index", "--all", "--force", "--index", check=False)
        finished.touch()
    return tree
