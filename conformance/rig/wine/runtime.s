# The symbols that Rust's library takes from Microsoft's static C runtime, and mingw's lacks.
    .globl __chkstk, _fltused, "??_7type_info@@6B@"
    .text
__chkstk: jmp ___chkstk_ms
    .data
_fltused: .long 0
"??_7type_info@@6B@": .quad 0
