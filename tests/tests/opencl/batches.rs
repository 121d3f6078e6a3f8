//! Our batches beside those of Intel's driver. The simulator has no caches and no preemption, so
//! only this shows that hardware would be set up alike.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use ferrule_tests::{Gpu, is_rerun, rerun, rerun_on_intel_driver, succeed};

const SOURCE: &str = "
    kernel __attribute__((intel_reqd_sub_group_size(16))) void k(global uint *data) {
        local uint staged[600];
        staged[get_local_id(0)] = data[get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        data[get_global_id(0)] = staged[get_local_size(0) - 1 - get_local_id(0)] + 1;
    }";
const LAUNCHES: usize = 2;

/// The state that hardware needs alike, by command. Addresses and heap sizes are each driver's own.
const COMPARED: &[(&str, &[&str])] = &[
    ("PIPELINE_SELECT", &["pipeline", "media_sampler_clock_gate", "systolic_mode", "mask"]),
    ("STATE_COMPUTE_MODE", &["force_non_coherent", "mask"]),
    ("STATE_BASE_ADDRESS", &["stateless_mocs", "instruction_mocs", "general_state_pages"]),
    ("MI_LOAD_REGISTER_IMM", &["register", "value"]),
    (
        "MEDIA_VFE_STATE",
        &["urb_entries", "urb_entry_allocation_size", "max_threads_minus_1", "disable_eu_fusion"],
    ),
    (
        "INTERFACE_DESCRIPTOR_DATA",
        &[
            "retain_denormals",
            "thread_preemption_disable",
            "per_thread_registers",
            "threads_per_group",
            "slm_size",
            "barrier_enable",
            "rounding_mode",
        ],
    ),
    (
        "RENDER_SURFACE_STATE",
        &["surface_type", "format", "mocs", "width_minus_1", "height_minus_1"],
    ),
    (
        "GPGPU_WALKER",
        &[
            "simd_size",
            "thread_width_minus_1",
            "end_x",
            "right_execution_mask",
            "bottom_execution_mask",
        ],
    ),
];

/// One line of a dump.
struct Line {
    name: String,
    fields: BTreeMap<String, String>,
}

impl Line {
    fn parse(text: &str) -> Option<Self> {
        let mut words =
            text.split_whitespace().skip_while(|word| !word.starts_with(char::is_uppercase));
        let name = words.next()?.into();
        let fields = words.map(|word| word.split_once('=').unwrap_or((word, "set")));
        Some(Self { name, fields: fields.map(|(key, value)| (key.into(), value.into())).collect() })
    }

    fn is_barrier_with(&self, field: &str) -> bool {
        self.name == "PIPE_CONTROL" && self.fields.contains_key(field)
    }
}

fn workload() {
    let gpu = Gpu::new();
    let kernel = gpu.kernel(SOURCE, "");
    let buffer = gpu.buffer(&(0..400).collect::<Vec<u32>>());
    (0..LAUNCHES).for_each(|_| gpu.launch(&kernel, &[&buffer], &[400], &[40]));
    assert_eq!(gpu.read(&buffer), (2..402).collect::<Vec<u32>>());
}

fn dump(mut command: Command, variable: &str) -> Vec<Line> {
    let folder = tempfile::tempdir().unwrap();
    succeed(command.env(variable, folder.path()));
    let mut files: Vec<_> =
        fs::read_dir(&folder).unwrap().map(|file| file.unwrap().path()).collect();
    files.sort();
    let text: String = files.iter().map(|file| fs::read_to_string(file).unwrap()).collect();
    text.lines().filter_map(Line::parse).collect()
}

/// The positions of the workload's walkers, which have ten groups.
fn walkers(lines: &[Line]) -> Vec<usize> {
    let is_ours = |line: &Line| line.name == "GPGPU_WALKER" && line.fields["end_x"] == "10";
    let found: Vec<usize> = (0..lines.len()).filter(|&index| is_ours(&lines[index])).collect();
    assert_eq!(found.len(), LAUNCHES);
    found
}

/// A walker's descriptor and first surface follow it in the dump.
fn state_at(lines: &[Line], walker: usize) -> Vec<String> {
    let mut state = Vec::new();
    for (name, fields) in COMPARED {
        let line = lines[..walker + 3].iter().rfind(|line| line.name == *name).expect(name);
        state.extend(
            fields.iter().map(|&field| format!("{name} {field} {:?}", line.fields.get(field))),
        );
    }
    state
}

/// The order that the hardware manuals and their workarounds ask for.
fn check_order(lines: &[Line]) {
    let (mut running, mut dirty, mut computing) = (false, false, false);
    for line in lines {
        running &= !line.is_barrier_with("command_streamer_stall");
        dirty &= running || !line.is_barrier_with("dc_flush");
        match &*line.name {
            "GPGPU_WALKER" | "MEDIA_VFE_STATE" | "PIPELINE_SELECT" if running => {
                panic!("{} follows a walker without a stall", line.name)
            }
            "GPGPU_WALKER" => (running, dirty) = (true, true),
            "PIPELINE_SELECT" => computing = line.fields.contains_key("pipeline"),
            "STATE_BASE_ADDRESS" | "STATE_COMPUTE_MODE" => {
                assert!(!computing && !dirty, "{}", line.name)
            }
            _ => assert!(
                !(running && line.is_barrier_with("post_sync")),
                "a fence overtakes a walker"
            ),
        }
    }
    assert!(!dirty, "the last results are never flushed");
}

#[test]
fn our_state_and_flushes_are_those_of_intels_driver() {
    if is_rerun() {
        return workload();
    }
    let ours = dump(rerun(), "FERRULE_DUMP");
    let theirs = dump(rerun_on_intel_driver(), "FERRULE_SIM_DUMP");
    for (our_walker, their_walker) in walkers(&ours).into_iter().zip(walkers(&theirs)) {
        assert_eq!(state_at(&ours, our_walker), state_at(&theirs, their_walker));
    }
    check_order(&theirs);
    check_order(&ours);
}
