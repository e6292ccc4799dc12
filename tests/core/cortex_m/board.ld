/* qemu's mps2-an386, cut down to a small microcontroller. The link fails if the program needs more. */
MEMORY {
    flash (rx) : ORIGIN = 0x00000000, LENGTH = 512K
    ram (rw) : ORIGIN = 0x20000000, LENGTH = 64K
}

SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > flash
    .ARM.exidx : { *(.ARM.exidx*) } > flash
    .bss (NOLOAD) : { *(.bss*) *(COMMON) } > ram
    .data : { *(.data*) } > ram
    ASSERT(SIZEOF(.data) == 0, "the core should have no data to copy into RAM")
}
