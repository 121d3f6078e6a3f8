//! The command streamer.

use std::time::Duration;

use gpu_cmds::CommandSet;
use gpu_cmds::gen12lp::registers::{PREDICATE_RESULT, gpr};
use gpu_cmds::gen12lp::*;
use sim_device::Config;

use crate::rig::{BATCH, DATA, DATA_SIZE, Rig, config, store};

fn load(register: u32, value: u32) -> [u32; 3] {
    MiLoadRegisterImm { register, value, ..Default::default() }.encode()
}

fn save(register: u32, address: u64) -> [u32; 4] {
    MiStoreRegisterMem { register, address, ..Default::default() }.encode()
}

fn jump(address: u64) -> MiBatchBufferStart {
    MiBatchBufferStart { ppgtt: true, address, ..Default::default() }
}

#[test]
fn data_moves_between_registers_and_memory() {
    let rig = Rig::new();
    let qword = MiStoreQword { address: DATA, value: 2 << 32 | 1, ..Default::default() };
    let fetch = MiLoadRegisterMem { register: gpr(0), address: DATA + 4, ..Default::default() };
    let copy = MiLoadRegisterReg { source: gpr(0), destination: gpr(15) + 4, ..Default::default() };
    let duplicate = MiCopyMemMem { source: DATA, destination: DATA + 12, ..Default::default() };
    let saved = save(gpr(15) + 4, DATA + 8);
    assert!(rig.run(&[
        &qword.encode(),
        &fetch.encode(),
        &copy.encode(),
        &saved,
        &duplicate.encode()
    ]));
    assert_eq!([0, 4, 8, 12].map(|offset| rig.read(DATA + offset)), [1, 2, 2, 1]);
}

#[test]
fn registers_belong_to_a_context_and_last() {
    let rig = Rig::new();
    let [first, second] = [rig.context(), rig.context()];
    rig.submit(first, &[&load(gpr(3), 30)]).unwrap();
    rig.submit(second, &[&load(gpr(3), 40)]).unwrap();
    rig.wait(rig.submit(first, &[&save(gpr(3), DATA)]).unwrap(), -1).unwrap();
    assert_eq!(rig.read(DATA), 30);
}

#[test]
fn math_has_64_bits_and_flags() {
    let rig = Rig::new();
    let step =
        |opcode, operand_1, operand_2| AluInstruction { opcode, operand_1, operand_2 }.encode()[0];
    let program = [
        MiMath { instruction_count_minus_1: 5 }.encode()[0],
        step(AluOpcode::LOAD, AluOperand::SOURCE_A, AluOperand(0)),
        step(AluOpcode::LOAD, AluOperand::SOURCE_B, AluOperand(1)),
        step(AluOpcode::SUBTRACT, AluOperand(0), AluOperand(0)),
        step(AluOpcode::STORE, AluOperand(2), AluOperand::ACCUMULATOR),
        step(AluOpcode::STORE, AluOperand(3), AluOperand::CARRY_FLAG),
        step(AluOpcode::STORE, AluOperand(4), AluOperand::ZERO_FLAG),
    ];
    let results = [gpr(2), gpr(2) + 4, gpr(3), gpr(4)];
    let saves: Vec<u32> =
        results.iter().zip(0..).flat_map(|(&r, i)| save(r, DATA + 4 * i)).collect();
    assert!(rig.run(&[&load(gpr(0), 5), &load(gpr(1), 7), &program, &saves]));
    assert_eq!([0, 4, 8, 12].map(|offset| rig.read(DATA + offset)), [!1, !0, !0, 0]);
}

#[test]
fn atomics_compute_and_return_the_old_value() {
    let rig = Rig::new();
    let cases = [
        (AtomicOperation::ADD, 3, 13),
        (AtomicOperation::DECREMENT, 0, 9),
        (AtomicOperation::SIGNED_MAX, !0, 10),
        (AtomicOperation::UNSIGNED_MAX, !0, !0),
        (AtomicOperation::COMPARE_WRITE, 10, 99),
        (AtomicOperation::COMPARE_WRITE, 11, 10),
    ];
    for (operation, operand_1_low, expected) in cases {
        let atomic = MiAtomic {
            operation,
            operand_1_low,
            operand_2_low: 99,
            inline_data: true,
            return_data: true,
            address: DATA,
            ..Default::default()
        };
        assert!(rig.run(&[&store(DATA, 10), &atomic.encode(), &save(gpr(4), DATA + 4)]));
        assert_eq!([rig.read(DATA), rig.read(DATA + 4)], [expected, 10], "{atomic}");
    }
}

#[test]
fn a_second_level_batch_returns_even_after_a_jump() {
    let rig = Rig::new();
    let end = MiBatchBufferEnd::default().encode();
    rig.write(DATA + 0x100, &[&store(DATA, 1)[..], &jump(DATA + 0x200).encode()].concat());
    rig.write(DATA + 0x200, &[&store(DATA + 4, 2)[..], &end].concat());
    let call = MiBatchBufferStart { second_level: true, ..jump(DATA + 0x100) };
    assert!(rig.run(&[&call.encode(), &store(DATA + 8, 3)]));
    assert_eq!([0, 4, 8].map(|offset| rig.read(DATA + offset)), [1, 2, 3]);
}

#[test]
fn a_predicated_jump_follows_the_predicate() {
    let rig = Rig::new();
    let astray = MiBatchBufferStart { predicated: true, ..jump(0) }.encode();
    assert!(rig.run(&[&load(PREDICATE_RESULT, 0), &astray]));
    assert!(!rig.run(&[&load(PREDICATE_RESULT, 1), &astray]));
}

#[test]
fn a_bad_command_bans_the_context_and_ends_the_batch() {
    let rig = Rig::new();
    let misaligned = PipeControl {
        post_sync: PostSync::WRITE_IMMEDIATE,
        address: DATA + 4,
        ..Default::default()
    };
    let bad: [&[u32]; 8] = [
        &store(DATA + DATA_SIZE, 1),
        &MiStoreDword { global_gtt: true, address: DATA, value: 1 }.encode(),
        &MiBatchBufferStart { ppgtt: false, ..jump(BATCH + 12) }.encode(),
        &misaligned.encode(),
        &load(0xb118, 1),
        &MediaVfeState::default().encode(),
        &[PipeControl::HEADER - 1, 0, 0, 0, 0],
        &[0x7b00_0000, 0],
    ];
    for command in bad {
        assert!(!rig.run(&[command, &store(DATA, 1)]), "{command:08x?}");
        assert_eq!(rig.read(DATA), 0);
    }
}

#[test]
fn the_gpu_survives_random_batches() {
    let rig = Rig::with(Config { time_limit: Some(Duration::from_millis(100)), ..config() });
    let mut random = fastrand::Rng::with_seed(3);
    let mut command = || {
        let header = random.choice(Command::LAYOUTS).unwrap().0;
        let mut operand = || match random.u8(..5) {
            0 => random.u32(..),
            1 => DATA as u32 + random.u32(..4096),
            2 => gpr(random.u32(..16)),
            _ => 0,
        };
        let operands: Vec<u32> = (1..Command::length(header)).map(|_| operand()).collect();
        // A semaphore may wait for ever, and that is no fault.
        if header == MiSemaphoreWait::HEADER {
            Vec::new()
        } else {
            [vec![header], operands].concat()
        }
    };
    let select = PipelineSelect::select(Pipeline::GPGPU).encode();
    let survivors = (0..300).filter(|_| rig.run(&[&select, &command(), &command()])).count();
    assert!((1..300).contains(&survivors), "{survivors}");
    assert!(rig.run(&[&store(DATA, 1)]));
}

#[test]
fn a_dump_lists_each_submission() {
    let folder = tempfile::tempdir().unwrap();
    let rig = Rig::with(Config { dump: Some(folder.path().join("new folder")), ..config() });
    assert!(rig.run(&[&store(DATA, 7)]));
    let files: Vec<_> =
        std::fs::read_dir(folder.path().join("new folder")).unwrap().flatten().collect();
    let expected = "0x000000400000  MI_STORE_DATA_IMM address=0x100000 value=7\n\
                    0x000000400010  MI_BATCH_BUFFER_END\n";
    assert_eq!((files.len(), &*std::fs::read_to_string(files[0].path()).unwrap()), (1, expected));
}
