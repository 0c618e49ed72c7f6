"""GPUs in the report, in gpu_idle and in why, on a small trace in Kineto's shape and on the corpus."""

import json
from typing import Any

import weft_test
from events import Event, span
from weft_test import query, weft

HOST, DEVICE = 100, 3


def host(name: str, ts: float, dur: float, cat: str = "cpu_op", **args: object) -> Event:
    return span(name, ts, dur, HOST, cat, HOST, **args)


def launched(
    call: str, call_ts: float, name: str, ts: float, dur: float, stream: int = 7, cat: str = "kernel"
) -> list[Event]:
    op = span(name, ts, dur, stream, cat, DEVICE, device=DEVICE, stream=stream, correlation=call_ts)
    return [host(call, call_ts, 10, "cuda_runtime", correlation=call_ts), op]


def training() -> str:
    """The loader starves the GPU. A sync then waits for two kernels, while an all-reduce goes on in another stream."""
    events = [host("step", 0, 10000, "user_annotation"), host("load_batch", 100, 5000)]
    events += [
        host("aten::copy_", 5100, 50),
        *launched("cudaMemcpyAsync", 5110, "Memcpy HtoD", 5120, 200, cat="gpu_memcpy"),
    ]
    events += [host("aten::mm", 5200, 50), *launched("cudaLaunchKernel", 5210, "gemm", 5320, 1000)]
    events += [host("aten::relu", 5300, 50), *launched("cudaLaunchKernel", 5310, "relu", 6320, 100)]
    events += [host("all_reduce", 5400, 50), *launched("cudaLaunchKernel", 5410, "ncclKernel_AllReduce", 5920, 2000, 9)]
    events += [host("cudaStreamSynchronize", 5500, 930, "cuda_runtime", correlation=1)]
    events += [span("step", 5120, 4000, 7, "gpu_user_annotation", DEVICE)]
    events += [{"ph": "M", "name": "process_labels", "pid": DEVICE, "args": {"labels": "GPU 3"}}]
    return json.dumps(events)


def answer(*arguments: object) -> Any:
    return json.loads(weft(*arguments, "--format", "json").stdout)


class Gpu(weft_test.Case):
    def test_busy_idle_and_overlap(self) -> None:
        trace = self.write("trace", training())
        report = answer("report", trace)
        durs = {key: value // 1000 for key, value in report["gpus"][0].items() if key.endswith("_dur")}
        expected = {"busy": 2800, "idle": 7200, "compute": 1100, "copy": 200, "communication": 2000, "overlap": 500}
        self.assertEqual(durs, {f"{key}_dur": value for key, value in expected.items()})
        self.assertEqual([report["gpu_idle"][0][key] for key in ("cause", "dur")], ["load_batch", 5_000_000])
        operators = [(row["name"], row["main_kernel"]) for row in report["gpu_operators"]]
        self.assertEqual(operators[:2], [("all_reduce", "ncclKernel_AllReduce"), ("aten::mm", "gemm")])
        self.assertNotIn("gpu_user_annotation", [row["category"] for row in report["names"]])
        self.assertIn("GPU 3 was busy for 2.80 ms of 10.0 ms (28%)", weft("report", trace).stdout)
        self.assertEqual(query(trace, f"select labels from process where pid = {DEVICE}"), [["GPU 3"]])

    def test_gpu_idle(self) -> None:
        sql = "select g.ts / 1000, g.dur / 1000, device, cause, name from gpu_idle g join slice s on s.id = g.slice_id"
        expected = [["0", "5120", "3", "load_batch", "load_batch"], ["7920", "2080", "3", "step", "step"]]
        self.assertEqual(query(self.write("trace", training()), sql), expected)

    def test_a_sync_waits_for_its_own_stream_alone(self) -> None:
        why = answer("why", self.write("trace", training()), "--slowest", "cudaStreamSynchronize")
        expected = ["820 us waiting for the GPU, which ran gemm", "100 us waiting for the GPU, which ran relu"]
        self.assertEqual([cause["description"] for cause in why["causes"]][:-1], expected)
        self.assertEqual((why["parts"]["blocked"], why["parts"]["own"]), (920_000, 10_000))

    def test_a_kernel_is_followed_to_its_launch(self) -> None:
        trace = self.write("trace", training())
        behind = answer("why", trace, "--slowest", "relu")["launch"]
        self.assertEqual((behind["behind"]["name"], behind["behind_dur"], behind["idle_dur"]), ("gemm", 1_000_000, 0))
        self.assertRegex(
            weft("why", trace, "--slowest", "Memcpy HtoD").stdout, "came late: .* 5.00 ms of that in load_batch"
        )

    def test_another_programs_kernel_category_is_no_gpu(self) -> None:
        trace = self.write("trace", json.dumps([span("syscall", 0, 10, cat="kernel"), span("read", 20, 5, stream=1)]))
        self.assertEqual(answer("report", trace)["gpus"], [])
        self.assertEqual(query(trace, "select * from gpu_idle"), [])

    def test_the_corpus(self) -> None:
        folder = weft_test.SHARED / "corpus/json"
        if not folder.exists():
            self.skipTest("there is no corpus")
        self.assertEqual(answer("report", folder / "kineto-rocm-mi250.json.gz")["gpus"][0]["busy_dur"] // 1000, 149)
        alexnet = folder / "kineto-cuda-alexnet.json.gz"
        self.assertIn("GPU 0 was busy for 66.1 ms of 43.5 s", weft("report", alexnet).stdout)
        causes = answer("why", alexnet, "--slowest", "cudaDeviceSynchronize")["causes"]
        self.assertEqual(sum(cause["dur"] for cause in causes if cause["slice"]["category"] == "kernel"), 859_000)


weft_test.main()
