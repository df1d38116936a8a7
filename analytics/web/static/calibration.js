export function showCalibration() {}
