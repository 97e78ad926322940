"""The checksum of TFRecord files and of TensorFlow's checkpoints."""

import google_crc32c


def masked_crc32c(data: bytes) -> int:
    """CRC32C, rotated and offset as those formats demand."""
    crc = google_crc32c.value(data)
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF
