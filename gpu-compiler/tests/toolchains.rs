//! Which compiler is chosen. The one test sets the process's environment.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use gpu_compiler::{Error, Toolchain};

fn provide(release: &str, devices: &str) {
    let folder = gpu_compiler::user_folder().unwrap().join(release);
    fs::create_dir_all(&folder).unwrap();
    let script = format!(
        "#!/bin/sh\n[ $1 = query ] && echo {release} > $2 || echo '<device_type> can be: {devices}'\n"
    );
    fs::write(folder.join("ocloc"), script).unwrap();
    fs::set_permissions(folder.join("ocloc"), fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn a_release_that_miscompiles_is_never_chosen() {
    let home = tempfile::tempdir().unwrap();
    // SAFETY: this process has no other test, and nothing else that reads the environment.
    unsafe {
        std::env::set_var("XDG_DATA_HOME", home.path());
        std::env::set_var("XDG_CACHE_HOME", home.path());
        std::env::remove_var("FERRULE_OCLOC");
    }
    assert!(matches!(Toolchain::for_device("made-up"), Err(Error::Missing { .. })));

    provide("22.43.24595", "other, made-up");
    provide("26.27.039122", "other");
    let refusal = Toolchain::for_device("made-up").unwrap_err().to_string();
    assert!(
        refusal.contains("release 22.43.24595") && refusal.contains("ferrule setup-compiler"),
        "{refusal}"
    );

    provide("24.35.030872", "made-up, other");
    let release = |device| Toolchain::for_device(device).unwrap().release().unwrap().to_string();
    assert_eq!([release("made-up"), release("other")], ["24.35.30872", "26.27.39122"]);
}
