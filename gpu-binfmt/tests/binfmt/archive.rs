//! Fat archives, and the choice of a program for a device.

use gpu_binfmt::{
    Error, Format, OwnedProgram, Program, Selection, Target, limits, programs, select,
};

use crate::{find, fixture};

fn archive<'a>(members: impl IntoIterator<Item = (&'a str, &'a [u8])>) -> Vec<u8> {
    let mut file = b"!<arch>\n".to_vec();
    for (name, bytes) in members {
        file.extend(
            format!("{:<48}{:<10}`\n", format!("{name}/"), bytes.len())
                .bytes()
                .chain(bytes.iter().copied()),
        );
        file.resize(file.len().next_multiple_of(2), b'\n');
    }
    file
}

fn choose<'a>(file: &'a [u8], device: &str) -> Selection<'a> {
    select(file, &Target::named(device).unwrap()).unwrap()
}

#[test]
fn each_member_is_a_program_for_the_gpu_in_its_name() {
    let file = fixture("22.43/basic.fat");
    let found: Vec<_> = programs(&file)
        .unwrap()
        .iter()
        .map(|program| (program.member.unwrap(), program.target.name().unwrap()))
        .collect();
    assert_eq!(found, [("64.9.0.9", "skl"), ("64.12.0.0", "tgllp"), ("64.12.55.8", "dg2-g10")]);
    assert!(Program::parse(&file).unwrap_err().to_string().contains("several programs"));
}

#[test]
fn a_device_gets_its_own_program_or_else_spirv() {
    let file = fixture("22.43/basic.fat");
    assert!(
        matches!(choose(&file, "tgllp"), Selection::Native(program) if program.member == Some("64.12.0.0"))
    );
    for device in ["mtl", "dg1", "dg2-g11"] {
        assert!(
            matches!(choose(&file, device), Selection::Rebuild(source) if source.spirv.len() > 1000),
            "{device}"
        );
    }
    let owned = OwnedProgram::select(file.clone(), &Target::named("dg2").unwrap()).unwrap();
    assert_eq!(owned.program().member, Some("64.12.55.8"));
    assert!(
        OwnedProgram::select(file.clone(), &Target::named("pvc").unwrap()).unwrap_err() == file
    );
}

#[test]
fn a_single_binary_is_chosen_in_the_same_way() {
    let file = fixture("22.43/linked.dg2-g10.zebin");
    assert!(matches!(choose(&file, "dg2-g10"), Selection::Native(_)));
    assert!(
        matches!(choose(&file, "tgllp"), Selection::Rebuild(source) if source.build_options.as_ref().unwrap().contains("-cl-std=CL2.0"))
    );
    let without_spirv = fixture("22.43/queries.tgllp.zebin");
    assert!(
        matches!(choose(&without_spirv, "dg2"), Selection::Foreign(targets) if targets[0].name() == Some("tgllp"))
    );
}

#[test]
fn formats_mix_and_generic_spirv_is_no_program() {
    let (zebin, patchtokens) =
        (fixture("22.43/queries.tgllp.zebin"), fixture("24.35/spill.skl.patchtokens"));
    let spirv = [0x0723_0203_u32.to_le_bytes(); 5].concat();
    let file = archive([
        ("64.skl.9", &patchtokens[..]),
        ("notes.txt", b"odd"),
        ("64.tgllp", &zebin),
        ("generic_ir", &spirv),
    ]);
    assert!(
        programs(&file)
            .unwrap()
            .iter()
            .map(|program| program.format)
            .eq([Format::Patchtokens, Format::Zebin])
    );
    assert!(matches!(choose(&file, "pvc"), Selection::Rebuild(source) if source.spirv == spirv));
}

#[test]
fn a_damaged_member_spoils_only_its_own_device() {
    let zebin = fixture("22.43/queries.tgllp.zebin");
    let file = archive([("64.9.0.9", &b"CTNI cut"[..]), ("64.12.0.0", &zebin)]);
    assert!(matches!(choose(&file, "tgllp"), Selection::Native(_)));
    let error = select(&file, &Target::named("skl").unwrap()).unwrap_err();
    assert!(
        matches!(error, Error::Malformed { structure: "patchtokens header", offset, .. } if offset == find(&file, b"CTNI cut"))
    );
    assert_eq!(programs(&file).unwrap_err(), error);
}

#[test]
fn nesting_and_endless_members_are_refused() {
    let nested = archive([("64.12.0.0", &fixture("22.43/basic.fat")[..])]);
    assert!(matches!(
        programs(&nested),
        Err(Error::Malformed { structure: "archive member", offset: 68, .. })
    ));
    let padding = archive(std::iter::repeat_n(("pad", &[][..]), limits::ARCHIVE_MEMBERS + 1));
    assert!(matches!(
        programs(&padding),
        Err(Error::Limit { structure: "archive member count", .. })
    ));
}
