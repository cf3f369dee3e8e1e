"""Every part running on 127.0.0.1, on a generated site or on the operator's own files."""
