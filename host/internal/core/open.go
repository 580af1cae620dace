package core

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

var errSwapped = errors.New("it was replaced while being opened; send it again")

// openExactly opens a regular file whose path had no links when it was checked. It follows none on
// the way, since a turn that is running could have put one there meanwhile.
func openExactly(path string) (*os.File, error) {
	dir, err := openDir(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	f, err := dir.OpenFile(filepath.Base(path), os.O_RDONLY|syscall.O_NONBLOCK, 0) // A pipe would block.
	if err != nil {
		return nil, err
	}
	if opened, err := f.Stat(); err != nil || !opened.Mode().IsRegular() || !isEntry(dir, filepath.Base(path), opened) {
		_ = f.Close()
		return nil, errSwapped
	}
	return f, nil
}

func openDir(path string) (*os.Root, error) {
	if filepath.Dir(path) == path {
		return os.OpenRoot(path)
	}
	parent, err := openDir(filepath.Dir(path))
	if errors.Is(err, fs.ErrPermission) {
		return os.OpenRoot(path) // What the host cannot list, a turn cannot rearrange.
	} else if err != nil {
		return nil, err
	}
	defer parent.Close()
	dir, err := parent.OpenRoot(filepath.Base(path))
	if err != nil {
		return nil, err
	}
	if opened, err := dir.Stat("."); err != nil || !isEntry(parent, filepath.Base(path), opened) {
		_ = dir.Close()
		return nil, errSwapped
	}
	return dir, nil
}

// isEntry reports whether opened is the very entry of that name, and not what a link there points at.
func isEntry(dir *os.Root, name string, opened fs.FileInfo) bool {
	entry, err := dir.Lstat(name)
	return err == nil && os.SameFile(entry, opened)
}
