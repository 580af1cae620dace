// Command dist builds the release archives and their checksums. Run it from the top of the repository.
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const everywhere = "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64,windows/arm64"

func main() {
	log.SetFlags(0)
	version := flag.String("version", "dev", "the version to stamp")
	out := flag.String("out", "dist", "the `folder` to write to")
	targets := flag.String("targets", everywhere, "the systems to build for")
	flag.Parse()
	if err := release(*out, *version, strings.Split(*targets, ",")); err != nil {
		log.Fatal("dist: ", err)
	}
}

func release(out, version string, targets []string) error {
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	var sums bytes.Buffer
	for _, target := range targets {
		system, arch, _ := strings.Cut(target, "/")
		name, pack := fmt.Sprintf("pillion_%s_%s_%s.tar.gz", version, system, arch), packTar
		if system == "windows" {
			name, pack = strings.TrimSuffix(name, "tar.gz")+"zip", packZip
		}
		archive, err := build(version, system, arch, pack)
		if err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
		if err := os.WriteFile(filepath.Join(out, name), archive, 0o644); err != nil {
			return err
		}
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(archive), name)
		fmt.Println(filepath.Join(out, name))
	}
	return os.WriteFile(filepath.Join(out, "checksums.txt"), sums.Bytes(), 0o644)
}

// build returns the archive of one system's binary and the manual.
func build(version, system, arch string, pack func(io.Writer, fs.FS) error) ([]byte, error) {
	stage, err := os.MkdirTemp("", "pillion-dist-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(stage)
	cmd := exec.Command("go", "build", "-trimpath", "-ldflags", "-s -w -X main.version="+version, "-o", stage, "./cmd/pillion")
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch), os.Stderr
	if err := cmd.Run(); err != nil {
		return nil, err
	}
	if err := os.CopyFS(filepath.Join(stage, "docs"), os.DirFS("docs")); err != nil {
		return nil, err
	}
	texts, _ := filepath.Glob("*.md")
	for _, name := range texts {
		text, err := os.ReadFile(name)
		if err == nil {
			err = os.WriteFile(filepath.Join(stage, name), text, 0o644)
		}
		if err != nil {
			return nil, err
		}
	}
	var archive bytes.Buffer
	err = pack(&archive, os.DirFS(stage))
	return archive.Bytes(), err
}

func packTar(w io.Writer, files fs.FS) error {
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	return errors.Join(archive.AddFS(files), archive.Close(), compressed.Close())
}

func packZip(w io.Writer, files fs.FS) error {
	archive := zip.NewWriter(w)
	return errors.Join(archive.AddFS(files), archive.Close())
}
