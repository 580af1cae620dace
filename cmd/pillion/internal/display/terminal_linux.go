package display

import "golang.org/x/sys/unix"

const getMode, flushAndSetMode = unix.TCGETS, unix.TCSETSF
