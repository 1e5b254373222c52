// The three severities. Each has one name, and a symbol for those who see no colour.

/** The worst first. */
export const SEVERITIES = ["critical", "warning", "info"];
const SYMBOLS = { critical: "▲▲", warning: "▲", info: "△" };

export const severityLabel = (severity) => `${SYMBOLS[severity]} ${severity.toUpperCase()}`;
export const worstSeverity = (alerts) => SEVERITIES.find((severity) => alerts.some((alert) => alert.severity === severity));
