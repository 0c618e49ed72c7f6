// Fills the registry. A row stacks its series in this order.
import { counterKind } from "./counter.js";
import { gpuIdleKind } from "./gpu_idle.js";
import { processKind } from "./process.js";
import { register } from "./registry.js";
import { sampleKind } from "./sample.js";
import { schedKind } from "./sched.js";
import { sliceKind } from "./slice.js";
import { threadDetails } from "./thread.js";
import { threadStateKind } from "./thread_state.js";
import { trackDetails } from "./track.js";

export function registerKinds() {
  register(
    [schedKind, threadStateKind, sliceKind, sampleKind, counterKind, processKind, gpuIdleKind],
    [threadDetails, trackDetails],
  );
}
