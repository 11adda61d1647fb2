#pragma once

#include <string>

// The process that runs units for a coordinator: `freshet unit`. It takes one task after another,
// and keeps nothing of one for the next. It talks in the frames of frames.h, with the payloads of
// wire.h, and whatever carries them need not look inside.
namespace freshet::work {

// To the worker. EncodeAssignment gives both. A task is cancelled by closing the input.
inline constexpr char kCredentialsFrame = 'K';
inline constexpr char kTaskFrame = 'U';

// From the worker.
inline constexpr char kHelloFrame = 'H';  // Once, at the start: WireVersion() as text.
inline constexpr char kProgressFrame = 'P';
inline constexpr char kReportFrame = 'R';  // One for each task, as its last frame.

// Returns once `input` is closed, after stopping the task at hand and removing its files. If that
// takes over ten seconds, it ends the process. Temporary files lie in a new folder in `spill_dir`,
// and those that killed workers have left there are removed.
void ServeUnits(int input, int output, const std::string& spill_dir);

}  // namespace freshet::work
