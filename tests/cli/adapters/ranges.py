# SPDX-License-Identifier: MIT
"""Uses NVTX and nothing of ours."""
import threading

import nvtx


@nvtx.annotate()
def work():
    with nvtx.annotate("inner", domain="model"):
        pass


request = nvtx.start_range("request")
threads = [threading.Thread(target=lambda: [work() for _ in range(50)]) for _ in range(3)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
nvtx.mark("done")
nvtx.end_range(request)
