"""What the machine lets a test do."""

import subprocess

import pytest


def in_namespace(*kinds):
    """The start of a command that runs in namespaces of its own, as a container does."""
    command = ["unshare", "--user", "--map-root-user", "--mount", *kinds]
    probe = subprocess.run([*command, "mount", "-t", "tmpfs", "none", "/tmp"], capture_output=True)
    if probe.returncode:
        pytest.skip(f"cannot make namespaces here: {probe.stderr.decode().strip()}")
    return command
