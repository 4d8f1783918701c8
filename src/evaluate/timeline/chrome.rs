//! A timeline in the Trace Event format, which Perfetto and Chrome open.

use serde_json::{Value, json};

use super::Timeline;
use crate::sim::timing::{Activity, Span};

impl Timeline {
    /// Each SIMD is a process and each warp a thread. A cycle is shown as a microsecond.
    pub fn chrome_trace(&self) -> String {
        let mut events = Vec::new();
        for (simd, spans) in self.prediction.tracks.matrix_units.iter().enumerate() {
            events.push(label("process_name", simd, 0, format!("SIMD {simd} (predicted)")));
            events.push(label("thread_name", simd, 0, "matrix unit".to_owned()));
            events.extend(spans.iter().map(|span| self.event(span, simd, 0)));
        }
        for (index, track) in self.prediction.tracks.warps.iter().enumerate() {
            events.push(label("thread_name", track.simd, index + 1, self.lanes().warp_name(index)));
            events.extend(track.spans.iter().map(|span| self.event(span, track.simd, index + 1)));
        }
        let about = json!({"kernel": self.object().metadata.name, "time": "1 us stands for 1 cycle", "summary": self.summary()});
        json!({"traceEvents": events, "otherData": about}).to_string() + "\n"
    }

    fn event(&self, span: &Span, simd: usize, thread: usize) -> Value {
        let instruction = self.lanes().instruction(span);
        let (name, category) = match span.activity {
            Activity::Issue(unit) => (instruction.mnemonic().to_owned(), unit.to_string()),
            Activity::Multiply { .. } => (instruction.mnemonic().to_owned(), "matrix".to_owned()),
            Activity::Stall(_) => (self.lanes().describe(span), "stall".to_owned()),
        };
        let details = json!({"instruction": instruction.text, "address": format!("{:#x}", instruction.address)});
        json!({
            "ph": "X", "name": name, "cat": category, "pid": simd, "tid": thread,
            "ts": span.start, "dur": span.end - span.start, "args": details,
        })
    }
}

fn label(kind: &str, simd: usize, thread: usize, name: String) -> Value {
    json!({"ph": "M", "name": kind, "pid": simd, "tid": thread, "args": {"name": name}})
}
