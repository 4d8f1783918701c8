//! The shape of `check --json`.

use serde::Serialize;

use crate::evaluate::check::{Access, Finding, Place, Report, Verdict};
use crate::evaluate::{Builder, Evaluation};
use crate::ir::Position;

/// The top-level fields speak for all builds together.
#[derive(Default, Serialize)]
pub struct Document {
    verdict: String,
    findings: Vec<FindingJson>,
    made_up_launch: Option<String>,
    made_up_launches: Vec<String>,
    /// The workgroups that stood in for a large grid.
    sample: Option<Vec<[u32; 3]>>,
    checked: Vec<String>,
    not_checked: Vec<String>,
    builds: Vec<BuildJson>,
    triton_would: Vec<String>,
}

#[derive(Serialize)]
struct BuildJson {
    build: String,
    verdict: String,
    checked: Vec<String>,
    not_checked: Vec<String>,
    not_reached: Vec<String>,
}

#[derive(Serialize)]
struct FindingJson {
    build: String,
    kind: &'static str,
    message: String,
    accesses: Vec<AccessJson>,
    buffer: Option<String>,
    barrier: Option<PlaceJson>,
    workgroup: Option<[u32; 3]>,
    step: Option<String>,
    #[serde(rename = "loop")]
    loop_number: Option<usize>,
    made_up_launch: Option<String>,
}

#[derive(Serialize)]
struct AccessJson {
    #[serde(flatten)]
    place: PlaceJson,
    warp: Option<usize>,
    iteration: Option<u32>,
}

#[derive(Serialize)]
struct PlaceJson {
    op: String,
    line: Option<usize>,
    stage: Option<String>,
    source: Option<String>,
    address: Option<u64>,
}

impl Document {
    pub fn of(evaluation: &Evaluation) -> Document {
        let launches = evaluation.made_up_launches();
        let mut document = Document {
            verdict: evaluation.verdict().to_string(),
            made_up_launch: launches.first().cloned(),
            made_up_launches: launches,
            sample: evaluation.workload.request.launch.as_ref().and_then(|launch| Some(launch.sample()?.to_vec())),
            triton_would: evaluation.where_triton_is_less_safe(),
            ..Document::default()
        };
        for build in evaluation.builds() {
            document.add(build.report());
        }
        document
    }

    pub fn not_checked() -> Document {
        Document { verdict: Verdict::NotChecked.to_string(), ..Document::default() }
    }

    fn add(&mut self, report: &Report) {
        let build = report.builder.phrase();
        self.findings.extend(report.findings.iter().map(|finding| FindingJson::of(finding, report.builder)));
        self.checked.extend(report.checked.iter().map(|subject| format!("{subject} ({build})")));
        self.not_checked.extend(report.not_checked.iter().map(|reason| format!("{reason} ({build})")));
        self.builds.push(BuildJson {
            build: report.builder.to_string(),
            verdict: report.verdict().to_string(),
            checked: report.checked.clone(),
            not_checked: report.not_checked.clone(),
            not_reached: report.not_reached.clone(),
        });
    }
}

impl FindingJson {
    fn of(finding: &Finding, builder: Builder) -> FindingJson {
        FindingJson {
            build: builder.to_string(),
            kind: finding.kind.into(),
            message: finding.message.clone(),
            accesses: finding.accesses.iter().map(AccessJson::of).collect(),
            buffer: finding.buffer.clone(),
            barrier: finding.barrier.as_ref().map(PlaceJson::of),
            workgroup: finding.workgroup,
            step: finding.step.as_ref().map(|step| step.title.clone()),
            loop_number: finding.loop_number,
            made_up_launch: finding.launch.clone(),
        }
    }
}

impl AccessJson {
    fn of(access: &Access) -> AccessJson {
        AccessJson { place: PlaceJson::of(&access.place), warp: access.warp, iteration: access.iteration }
    }
}

impl PlaceJson {
    fn of(place: &Place) -> PlaceJson {
        PlaceJson {
            op: place.text.clone(),
            line: place.line,
            stage: place.stage.clone(),
            source: place.source.as_ref().map(Position::to_string),
            address: place.address,
        }
    }
}
