from toolsift_ingest.read.messages.usage import share_out


def test_a_total_is_shared_out_whole():
    assert share_out(10, [1, 1, 1]) == [3, 3, 4]
    assert share_out(10, [0, 0]) == [5, 5]
    assert share_out(10, []) == []
