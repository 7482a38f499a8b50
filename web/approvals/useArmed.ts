import { useEffect, useState } from 'react';

const ARM_MS = 400;

/** False for a moment after mounting: a click that was aimed at whatever stood here before must not approve. */
export function useArmed(): boolean {
  const [armed, setArmed] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setArmed(true), ARM_MS);
    return () => clearTimeout(timer);
  }, []);
  return armed;
}
