"""Android's and GPUs' packets in Perfetto's protobuf format, and those of kernels that are not Linux."""

import struct

import trace_case
import weft_test
from builders import message, packet, snapshot, varint

REALTIME, BOOTTIME = 1, 6
ON_TRACKS = "select t.name, s.name, ts, dur, depth from slice s join track t on t.id = track_id order by ts, t.name"


def float_field(number, value):
    return varint(number << 3 | 5) + struct.pack("<f", value)


class FrameTimeline(trace_case.Case):
    @staticmethod
    def frame(kind, cookie, ts, dur, **fields):
        start = packet(f8=ts, f76=message(**{f"f{kind}": message(f1=cookie, **fields)}))
        return start + packet(f8=ts + dur, f76=message(f5=message(f1=cookie)))

    def test_frames_their_jank_and_their_flows(self):
        app = {"f3": 90, "f4": 7, "f5": "layer"}
        parts = [
            *(self.frame(3, 1, 10, 16, f2=50, **app), self.frame(3, 2, 10, 16, f2=50, **app)),
            self.frame(4, 3, 11, 30, f2=50, f6=2, f9=64 | 8, f10=1, **app),
            self.frame(4, 4, 20, 5, f2=51, f6=1, f7=1, f9=1, **app),
            *(self.frame(1, 5, 40, 8, f2=90, f3=3), self.frame(2, 6, 42, 9, f2=90, f3=3, f4=2, f7=16, f9=3)),
        ]
        for order in (parts, parts[::-1]):
            self.load(*order)
            self.check(
                ON_TRACKS,
                "Expected Timeline,50,10,16,0;Actual Timeline,50,11,30,0;Actual Timeline,51,20,5,0;"
                "Expected Timeline,90,40,8,0;Actual Timeline,90,42,9,0",
            )
            self.check(
                "select pid, surface_frame_token, display_frame_token, layer_name, present_type, on_time_finish,"
                " jank_type, jank_severity_type, jank_tag"
                " from actual_frame_timeline_slice join process using (upid) order by ts",
                "7,50,90,layer,Late Present,0,Display HAL, App Deadline Missed,Unknown,Self Jank;"
                "7,51,90,layer,On-time Present,1,None,None,No Jank;"
                "3,,90,,Late Present,0,SurfaceFlinger CPU Deadline Missed,Full,Self Jank",
            )
            self.check(
                "select a.name, b.name from flow join slice a on a.id = slice_out"
                " join slice b on b.id = slice_in order by 1",
                "50,90;51,90",
            )

    def test_a_frame_without_its_process_is_counted(self):
        self.load(self.frame(1, 1, 10, 5, f2=90), faults="misplaced_end_event,1;perfetto_bad_event,1")


class Logs(trace_case.Case):
    CLOCKS = snapshot(1, message(f1=BOOTTIME, f2=100), message(f1=REALTIME, f2=5000))
    ROWS = "select ts, tid, pid, prio, tag, msg from android_logs join thread using (utid) join process using (upid)"

    def test_entries_move_to_the_traces_clock_and_into_order(self):
        values = [message(f1="n", f2=-3), message(f1="s", f4="<b>"), message(f1="f") + float_field(3, 0.5)]
        entries = [message(f2=7, f3=8, f5=5020, f6="Tag", f7=6, f8="failed")]
        entries.append(message(f2=7, f3=7, f5=5010, f6="am", f9=values))
        self.load(self.CLOCKS, packet(f39=message(f1=entries)))
        self.check(self.ROWS + " order by android_logs.id", '110,7,7,4,am,n=-3 s="<b>" f=0.5;120,8,7,6,Tag,failed')

    def test_entries_whose_clock_is_unknown_are_counted(self):
        self.load(packet(f39=message(f1=message(f2=7, f3=8, f5=5020, f8="lost"))), faults="perfetto_unknown_clock,1")


class RenderStages(trace_case.Case):
    def test_interned_names_and_overlapping_stages(self):
        names = message(f24=[message(f1=1, f2="queue"), message(f1=2, f2="vertex")], f23=message(f1=4, f2=77))
        self.load(
            packet(f12=names),
            packet(f8=100, f53=message(f1=1, f2=300, f13=1, f14=2, f5=4, f10=9, f6=message(f1="width", f2="640"))),
            packet(f8=200, f53=message(f1=2, f2=50, f13=1, f14=2, f17="named")),
            packet(f8=210, f53=message(f1=3, f2=10, f13=1, f14=2, f11=1)),
        )
        self.check(ON_TRACKS, "queue,vertex,100,300,0;queue,named,200,50,0;queue (GPU 1),vertex,210,10,0")
        self.check(
            "select key, display_value from slice join args using (arg_set_id) where ts = 100 order by key",
            "context_id,4;event_id,1;hw_queue_id,1;pid,77;submission_id,9;width,640",
        )

    def test_names_from_lists_or_from_numbers(self):
        lists = message(f2=[message(f1="3D"), message(f1="Copy")], f3=message(f1="Blit"))
        self.load(
            packet(f8=1, f53=message(f7=lists)),
            *(packet(f8=10, f53=message(f1=1, f2=5, f3=1, f4=0)), packet(f8=20, f53=message(f1=2, f2=5, f3=7, f4=3))),
        )
        self.check(ON_TRACKS, "Copy,Blit,10,5,0;Unknown GPU Queue 7,render stage(3),20,5,0")


class GenericKernel(trace_case.Case):
    CREATED, RUNNABLE, RUNNING, ASLEEP, DEAD = 1, 2, 3, 4, 7

    @staticmethod
    def change(ts, tid, state, cpu=0):
        return packet(f8=ts, f117=message(f1=cpu, f2=f"t{tid}", f3=tid, f4=state, f5=10))

    def test_changes_of_state(self):
        self.load(
            packet(f122=message(f1=message(f1=5, f2=1, f3="pump --fast"), f2=message(f1=7, f2=5, f3="t7"))),
            *(self.change(10, 7, self.CREATED), self.change(20, 7, self.RUNNABLE), self.change(30, 7, self.RUNNING)),
            *(self.change(40, 8, self.RUNNING), self.change(40, 7, self.ASLEEP), self.change(50, 8, self.DEAD)),
            *(self.change(60, 7, self.RUNNING, cpu=1), packet(f8=70, f120=message(f1=7, f2="renamed"))),
            packet(f8=80, f118=message(f1=1, f2=2_000_000_000)),
        )
        self.check(
            "select ts, dur, cpu, tid, end_state, priority from sched join thread using (utid) order by ts",
            "30,10,0,7,S,10;40,10,0,8,Z,10;60,-1,1,7,,10",
        )
        self.check(
            "select ts, dur, state from thread_state join thread using (utid) where tid = 7 order by ts",
            "10,10,Created;20,10,R;30,10,Running;40,20,S;60,-1,Running",
        )
        names = "select t.name, p.name, cmdline from thread t join process p using (upid) where tid = 7"
        self.check(names, "renamed,pump,pump --fast")
        self.check("select cpu, value = 2000000 from counter join cpu_counter_track t on t.id = track_id", "1,1")

    def test_an_unknown_state_is_counted(self):
        self.load(self.change(10, 7, 99), faults="perfetto_bad_event,1")


weft_test.main()
