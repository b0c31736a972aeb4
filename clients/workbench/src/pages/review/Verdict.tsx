import { t } from "../../language/text.ts";
import { Button } from "../../ui/Button.tsx";

export function Verdict(props: { onReject: () => void; onApprove: () => Promise<unknown> }) {
  return (
    <div class="cluster">
      <Button writes label={t("Reject")} onClick={props.onReject} />
      <Button writes tone="primary" label={t("Approve")} onClick={props.onApprove} />
    </div>
  );
}
