use super::*;

const AARCH64: Arch = Arch { machine: Machine::Aarch64, ..Arch::X86_64 };
const X86: Arch = Arch { machine: Machine::X86, pointer_size: 4, ..Arch::X86_64 };

fn decode(arch: Arch, bytes: &[u8]) -> Instruction {
    Instruction::decode(arch, bytes, 0x1000).unwrap()
}

fn accesses(arch: Arch, bytes: &[u8]) -> Vec<(String, u64, bool)> {
    let describe = |it: &Access| (it.address.describe(arch.machine), it.size, it.is_write);
    decode(arch, bytes).accesses.iter().map(describe).collect()
}

#[test]
fn x86_accesses_have_their_address_size_and_direction() {
    // mov 8(%rax), %eax; addq $1, -16(%rbx,%rcx,8); mov 16(%rip), %rax; mov %fs:0x28, %rax
    assert_eq!(accesses(Arch::X86_64, &[0x8b, 0x40, 8]), [("rax+8".into(), 4, false)]);
    let add = [0x48, 0x83, 0x44, 0xcb, 0xf0, 1];
    assert_eq!(accesses(Arch::X86_64, &add), [("rbx+rcx*8-16".into(), 8, true)]);
    let relative = [0x48, 0x8b, 0x05, 16, 0, 0, 0];
    assert_eq!(accesses(Arch::X86_64, &relative), [("0x1017".into(), 8, false)]);
    assert_eq!(accesses(Arch::X86_64, &[0x64, 0x48, 0x8b, 0x04, 0x25, 0x28, 0, 0, 0]), []);
    // mov %ecx, -4(%ebp)
    assert_eq!(accesses(X86, &[0x89, 0x4d, 0xfc]), [("ebp-4".into(), 4, true)]);
}

#[test]
fn aarch64_accesses_have_their_address_size_and_direction() {
    let accesses = |word: u32| accesses(AARCH64, &word.to_le_bytes());
    // ldr w0, [x8, #8]; stp x29, x30, [sp, #-16]!; ldr x0, [x1, w2, sxtw #3]; strb w1, [x0]
    assert_eq!(accesses(0xb940_0900), [("x8+8".into(), 4, false)]);
    assert_eq!(accesses(0xa9bf_7bfd), [("sp-16".into(), 16, true)]);
    assert_eq!(accesses(0xf862_d820), [("x1+x2*8".into(), 8, false)]);
    assert_eq!(accesses(0x3900_0001), [("x0".into(), 1, true)]);
}

#[test]
fn a_value_that_two_paths_set_has_no_single_origin() {
    // mov %rdi, %rax; test %esi, %esi; je +3; mov %rdx, %rax; mov (%rax), %eax
    let code: [&[u8]; 5] =
        [&[0x48, 0x89, 0xf8], &[0x85, 0xf6], &[0x74, 3], &[0x48, 0x89, 0xd0], &[0x8b, 0]];
    let mut address = 0;
    let instructions = code.map(|bytes| {
        let instruction = Instruction::decode(Arch::X86_64, bytes, address).unwrap();
        address = instruction.end;
        instruction
    });
    let function = function::Function::new(instructions.into());
    assert_eq!(function.search_back(2, |it| it.writes(0)).only(), Some(0));
    assert_eq!(function.search_back(4, |it| it.writes(0)).only(), None);
    assert!(function.search_back(4, |it| it.writes(5)).from_entry);
}
