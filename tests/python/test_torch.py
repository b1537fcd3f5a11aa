"""The PyTorch hooks, on a mock that Python loads as privately as it loads PyTorch."""


def test_blocks_failures_and_backward(cmt, script):
    program = script("""
        import ctypes, sys, threading
        torch = ctypes.CDLL(sys.argv[1])
        CPU, CUDA, together = 0, 1, threading.Barrier(2)
        def backward(size):
            def hook():
                together.wait()
                torch.empty(size + 2, CUDA)
            assert torch.backward(size, ctypes.CFUNCTYPE(None)(hook)) & 1
        def other():
            backward(200)
        torch.empty(10, CUDA)
        torch.empty(20, CPU)
        torch.empty(2 << 20, CUDA)
        thread = threading.Thread(target=other)
        thread.start()
        backward(100)
        thread.join()
        print(torch.reports_seen())
    """)
    result = cmt.check(*program, cmt.program("libmock_torch.so"), options=["--blocks"])
    assert (result.status, result.stdout) == (0, "9\n"), result.stderr
    lines = {
        block["size"]: [frame["line"] for frame in finding["stack"] if frame.get("python")]
        for finding in result.findings("retained")
        for block in finding["blocks"]
        if finding["resource"] == "pool-block"
    }
    lines[200], lines[202] = lines[200][:2], lines[202][:3]  # threading.py follows
    assert lines == {
        10: [11],
        100: [8, 16],
        101: [],
        102: [7, 8, 16],
        200: [8, 10],
        201: [],
        202: [7, 8, 10],
    }
    assert result.finding("out-of-memory")["shortage"]["requested"] == 2 << 20
