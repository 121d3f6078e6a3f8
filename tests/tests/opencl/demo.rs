//! The demo, which checks its own picture.

use std::process::Command;

use ferrule_tests::{artifact, device, succeed};

#[test]
fn the_demo_renders_checks_and_saves_its_picture() {
    // Opening the device here also chooses the driver for the child.
    let name = device().name().unwrap();
    let dir = tempfile::tempdir().unwrap();
    let picture = dir.path().join("a picture.png");
    let output = succeed(Command::new(artifact("ferrule-demo")).arg(&picture));
    assert!(output.contains(&name) && output.contains("every pixel matches"), "{output}");
    assert!(std::fs::read(picture).unwrap().starts_with(b"\x89PNG"));
}
