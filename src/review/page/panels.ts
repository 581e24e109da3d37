/** The parts of the page that only show what the server says. */
import { nameOf } from "../../report/timeline/layout.ts";
import type { Fit, Outline, Results, Status } from "../protocol.ts";
import { byId, create, percent, setEnabled, setText } from "./dom.ts";

function describeFit({ gain = 0, withClaims, withLabels }: Fit): string {
  const shares = [
    withClaims !== undefined && `claim ${percent(withClaims)}`,
    withLabels !== undefined && `labels ${percent(withLabels)}`,
  ].filter(Boolean);
  return [gain < 0 && "worse than chance", shares.length > 0 && `agrees: ${shares.join(", ")}`]
    .filter(Boolean)
    .join("; ");
}

export function showRecordings({ recordings }: Outline, { fits }: Results): void {
  const options = document.createDocumentFragment();
  for (const fit of fits) {
    const option = create("div", recordings[fit.recording], create("small", describeFit(fit)));
    Object.assign(option, { id: `recording-${fit.recording}`, role: "option" }).dataset.recording = `${fit.recording}`;
    options.append(option);
  }
  byId("recordings").replaceChildren(options);
}

export function markRecording(recording: number): void {
  const [list, option] = [byId("recordings"), byId(`recording-${recording}`)];
  list.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
  list.setAttribute("aria-activedescendant", option.id);
  option.ariaSelected = "true";
  const [outer, inner] = [list.getBoundingClientRect(), option.getBoundingClientRect()];
  list.scrollTop += Math.min(inner.top - outer.top, Math.max(0, inner.bottom - outer.bottom));
}

export function showVerdict({ report, isLoaded }: Results): void {
  byId("verdict").className = report?.verdict ?? "";
  if (!report) {
    byId("summary").replaceChildren(create("strong", "No model yet."), " You can label intervals until there is one.");
    return;
  }
  const { verdict, accuracy, momentsNeeded, findings, checks } = report;
  const sentences = [
    accuracy &&
      `Balanced accuracy ${percent(accuracy.estimate)} (${percent(accuracy.low)} to ${percent(accuracy.high)}), on ${accuracy.count} held-out label${accuracy.count === 1 ? "" : "s"}.`,
    findings.find(({ severity, code }) => severity !== "note" && code !== "inaccurate")?.message,
    momentsNeeded && `About ${momentsNeeded} more answers would check it.`,
  ];
  byId("summary").replaceChildren(
    create("strong", `Verdict${isLoaded ? " when it was trained" : ""}: ${verdict}.`),
    ` ${sentences.filter(Boolean).join(" ")}`,
  );
  const line = (title: string, text: string): HTMLElement => create("p", create("strong", title), ` ${text}`);
  const classes = accuracy?.classes.map((one) => `${nameOf(one)} ${percent(one.estimate)} of ${one.count}`);
  byId("findings").replaceChildren(
    ...findings.map(({ severity, message, cure }) => line(`${severity}:`, `${message} ${cure}`)),
    ...checks.map(({ name, result, message }) => line(`${name}, ${result}:`, message)),
    ...(classes ? [line("By class:", `${classes.join(", ")}.`)] : []),
  );
}

export function showStatus({ answersPath }: Outline, { activity, answers, isStale }: Status, hasModel: boolean): void {
  byId("activity").hidden = !activity;
  setText("activity-text", activity?.text ?? "");
  if (activity?.share === undefined) byId("progress").removeAttribute("value");
  else byId<HTMLProgressElement>("progress").value = activity.share;
  setText("train", hasModel ? "Retrain" : "Train");
  setEnabled(byId("train"), !activity?.isTraining);
  byId("train").classList.toggle("urged", !activity?.isTraining && (isStale || (!hasModel && !activity)));
  for (const id of ["save-model", "save-intervals"]) setEnabled(byId(id), hasModel);
  const count = answers === 1 ? "1 answer is" : `${answers} answers are`;
  const advice = isStale && hasModel ? " Retrain to use the new ones." : "";
  setText(
    "saved",
    answers === 0 ? `Answers will be saved in ${answersPath}.` : `${count} saved in ${answersPath}.${advice}`,
  );
}
