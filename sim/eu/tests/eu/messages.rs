//! Bounds and faults.

use sim_memory::{Access, Fault};

use crate::rig::{BUFFER, END, READ, Rig, WRITE};

const OFFSETS: &str = "shl (16|M0) r6.0<1>:d r1.0<16;16,1>:uw 2:w\n";

/// Eight channels write their indices to consecutive dwords from a GPU address, twice, so that
/// compiled code also meets a window that is open.
fn flat_write(first: u64, second: u64) -> String {
    let write = |address: u64| {
        format!(
            "addc (8|M0) r8.0<1>:ud r6.0<8;8,1>:ud r3.0<0;1,0>:ud {{AccWrEn}}
            add (8|M0) r10.1<2>:ud acc0.0<8;8,1>:ud r3.1<0;1,0>:ud
            mov (8|M0) r10.0<2>:ud r8.0<8;8,1>:ud
            send.dc1 (8|M0) null r10 r4 0x40 0x040681FF
            (W) mov (1|M0) r3.0<1>:ud {}:ud\n(W) mov (1|M0) r3.1<1>:ud {}:ud",
            address as u32,
            address >> 32
        )
    };
    format!(
        "{OFFSETS}mov (8|M0) r4.0<1>:d r1.0<8;8,1>:uw
        (W) mov (1|M0) r3.0<1>:ud {}:ud\n(W) mov (1|M0) r3.1<1>:ud {}:ud\n(W) mov (1|M0) r3.2<1>:d 2:w
        L0:\n{}
        (W) add (1|M0) (gt)f0.0 r3.2<1>:d r3.2<0;1,0>:d -1:w
        (W&f0.0) jmpi L0\n{END}",
        first as u32,
        first >> 32,
        write(second)
    )
}

#[test]
fn a_surface_reads_zero_and_drops_writes_past_its_end() {
    let source = format!(
        "{OFFSETS}send.dc1 (16|M0) r8 r6 null {READ}
        add (16|M0) r10.0<1>:d r6.0<8;8,1>:d 32:w
        send.dc1 (16|M0) r8 r10 null {READ}
        send.dc1 (16|M0) null r6 r8 {WRITE}\n{END}"
    );
    assert_eq!(
        Rig::new(&source, (1..=12).collect()).run().unwrap(),
        [9, 10, 11, 12, 0, 0, 0, 0, 0, 0, 0, 0]
    );
}

#[test]
fn local_memory_ends_at_the_size_of_the_group() {
    let source = format!(
        "{OFFSETS}add (16|M0) r10.0<1>:d r6.0<8;8,1>:d 1016:w
        send.dc1 (16|M0) null r6 r6 0x80 0x04025EFE
        send.dc1 (16|M0) null r10 r10 0x80 0x04025EFE
        send.dc1 (16|M0) r8 r10 null 0x0 0x04205EFE
        send.dc1 (16|M0) null r6 r8 {WRITE}\n{END}"
    );
    assert_eq!(Rig::new(&source, vec![9; 4]).run().unwrap(), [1016, 1020, 0, 0]);
}

#[test]
fn addresses_carry_into_their_high_half() {
    let result = Rig::new(&flat_write(BUFFER, BUFFER + 0xf0), vec![99; 128]).run().unwrap();
    assert_eq!(result[59..69], [99, 0, 1, 2, 3, 4, 5, 6, 7, 99]);
}

#[test]
fn a_stray_address_is_a_page_fault() {
    for (address, first_bad) in [
        (BUFFER + 0x2c, BUFFER + 0x40),
        (BUFFER - 4, BUFFER - 4),
        (BUFFER + (1 << 32), BUFFER + (1 << 32)),
        (0, 0),
    ] {
        let outcome = Rig::new(&flat_write(BUFFER, address), vec![0; 16]).run();
        assert_eq!(
            outcome,
            Err(Fault::Page { address: first_bad, size: 4, access: Access::Write })
        );
    }
}

#[test]
fn a_read_only_buffer_cannot_be_written() {
    let source = format!(
        "{OFFSETS}send.dc1 (16|M0) r8 r6 null {READ}\nsend.dc1 (16|M0) null r6 r8 {WRITE}\n{END}"
    );
    let rig = Rig { writable: false, ..Rig::new(&source, vec![0; 16]) };
    assert_eq!(rig.run(), Err(Fault::Page { address: BUFFER, size: 4, access: Access::Write }));
}
