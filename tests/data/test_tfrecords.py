"""TFRecord files."""

import gzip

import pytest

import tfc as tf

RECORDS = [b"one", b"", bytes(range(256)), b"end\0"]
# What TensorFlow 2.22 writes for the one record b"one".
FROM_TENSORFLOW = bytes.fromhex("0300000000000000b099490e6f6e6501405508")


def write(path, records=RECORDS, options=None):
    with tf.io.TFRecordWriter(path, options) as writer:
        for record in records:
            writer.write(record)
    return path


def read(*args, **kwargs):
    return list(tf.data.TFRecordDataset(*args, **kwargs).as_numpy_iterator())


def test_the_bytes_are_tensorflows(tmp_path):
    assert write(tmp_path / "a", ["one"]).read_bytes() == FROM_TENSORFLOW
    assert gzip.decompress(write(tmp_path / "b", ["one"], "GZIP").read_bytes()) == FROM_TENSORFLOW


@pytest.mark.parametrize("compression", ["", "GZIP", "ZLIB"])
def test_round_trip_and_files_joined_end_to_end(tmp_path, compression):
    options = tf.io.TFRecordOptions(compression, compression_level=9)
    records = [*RECORDS, b"x" * 1_000_000]
    path = write(tmp_path / "a", records, options)
    assert read(path, compression) == records
    path.write_bytes(path.read_bytes() * 2)
    assert read(path, compression, buffer_size=100) == records * 2


@pytest.mark.parametrize("compression", ["", "GZIP", "ZLIB"])
def test_no_damage_gives_a_shorter_or_different_dataset(tmp_path, compression):
    path = write(tmp_path / "a", [b"one", b"three"], compression)
    whole = path.read_bytes()
    # The format cannot tell a plain file that was cut between records from a whole one.
    cuts = [size for size in range(1, len(whole)) if compression or size != len(FROM_TENSORFLOW)]
    for size in cuts:
        path.write_bytes(whole[:size])
        with pytest.raises(tf.errors.DataLossError, match=r"a\b.*truncated"):
            read(path, compression)
    for at in range(10 if compression == "GZIP" else 0, len(whole)):  # GZIP starts with a date.
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        with pytest.raises(tf.errors.DataLossError):
            read(path, compression)


def test_records_stream_and_an_error_stays_an_error(tmp_path):
    path = write(tmp_path / "a")
    path.write_bytes(path.read_bytes()[:-1])
    iterator = iter(tf.data.TFRecordDataset(path))
    assert [next(iterator).numpy() for _ in range(3)] == RECORDS[:3]
    for _ in range(2):
        with pytest.raises(tf.errors.DataLossError, match="record 3, at byte 307"):
            next(iterator)


def test_errors_name_the_likely_cause(tmp_path):
    for compression in ("GZIP", "ZLIB"):
        with pytest.raises(tf.errors.DataLossError, match=f'compression_type="{compression}"'):
            read(write(tmp_path / "a", options=compression))
    with pytest.raises(tf.errors.DataLossError, match="is not GZIP"):
        read(write(tmp_path / "a"), "GZIP")
    with pytest.raises(tf.errors.FailedPreconditionError, match="directory"):
        read(tmp_path)
    with pytest.raises(tf.errors.NotFoundError, match="absent"):
        tf.io.TFRecordWriter(tmp_path / "absent" / "a")
    with pytest.raises(ValueError, match="compression_type"):
        read(tmp_path, "gz")


def test_parallel_reads_take_turns(tmp_path):
    groups = {"a": ["a1"], "b": ["b1", "b2", "b3"], "c": ["c1", "c2"]}
    paths = [str(write(tmp_path / name, records)) for name, records in groups.items()]
    names = tf.data.Dataset.from_tensor_slices(paths)
    assert b" ".join(read(names, num_parallel_reads=2)) == b"a1 b1 b2 c1 b3 c2"


def test_a_function_opens_the_file_that_it_is_given(tmp_path):
    @tf.function
    def total_length(path):
        total = 0
        for record in tf.data.TFRecordDataset(path):
            total += tf.strings.length(record)
        return total

    assert total_length(tf.constant(str(write(tmp_path / "é")))) == 263
    with pytest.raises(tf.errors.NotFoundError, match="absent"):
        total_length(tf.constant(str(tmp_path / "absent")))


def test_a_writer_that_is_dropped_finishes_its_file_and_a_closed_one_refuses(tmp_path):
    writer = tf.io.TFRecordWriter(tmp_path / "a", "GZIP")
    writer.write(b"kept")
    del writer
    assert read(tmp_path / "a", "GZIP") == [b"kept"]
    with tf.io.TFRecordWriter(tmp_path / "b") as writer:
        writer.write(b"early")
        writer.flush()
        assert read(tmp_path / "b") == [b"early"]
    with pytest.raises(tf.errors.FailedPreconditionError, match="closed"):
        writer.write(b"late")
