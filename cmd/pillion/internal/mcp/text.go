package mcp

import "unicode/utf8"

// head returns as much of a text's beginning as takes about room bytes in JSON, and never more.
func head(text string, room int) string {
	return shrink(room, func(n int) string { return text[:runeStart(text, n)] })
}

// tail is head for the text's end.
func tail(text string, room int) string {
	return shrink(room, func(n int) string { return text[runeStart(text, len(text)-n):] })
}

func shrink(room int, take func(n int) string) string {
	for n := room; n > 0; n = n * 7 / 8 {
		if part := take(n); len(encode(part))-len(`""`) <= room {
			return part
		}
	}
	return ""
}

// runeStart returns the nearest place at or before i where a text can be split.
func runeStart(text string, i int) int {
	i = max(0, min(i, len(text)))
	for 0 < i && i < len(text) && !utf8.RuneStart(text[i]) {
		i--
	}
	return i
}

// abridge leaves the middle out of a text that is too long, since an error ends with its point.
func abridge(text string, room int) string {
	if head(text, room) == text {
		return text
	}
	return head(text, room/2) + " […] " + tail(text, room/2)
}
