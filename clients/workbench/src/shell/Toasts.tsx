import { CircleAlert, CircleCheck, X } from "lucide-preact";
import { t } from "../language/text.ts";
import { Button } from "../ui/Button.tsx";
import { withCode } from "../ui/feedback.tsx";
import { useCell } from "./cell.ts";
import { currentToast } from "./toast.ts";

export function Toasts() {
  const shown = useCell(currentToast);
  const dismiss = () => currentToast.set(null);
  const act = () => {
    dismiss();
    return shown?.action?.run();
  };
  return (
    <div class="toasts" role="status">
      {shown && (
        <div class="toast">
          {shown.failed ? <CircleAlert class="bad" /> : <CircleCheck class="good" />}
          <div class="grow">
            {shown.text}
            {shown.details?.map((detail) => (
              <p class="muted" key={detail}>
                {withCode(detail)}
              </p>
            ))}
          </div>
          {shown.action && <Button label={shown.action.label} onClick={act} />}
          {shown.undo && <Button label={t("Undo")} onClick={shown.undo} />}
          <Button icon={X} bare label={t("Dismiss")} onClick={dismiss} />
        </div>
      )}
    </div>
  );
}
