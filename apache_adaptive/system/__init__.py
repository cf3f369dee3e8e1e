"""The operating system: clocks, disks, files, processes and HTTP connections."""
